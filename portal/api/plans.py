from http import HTTPStatus
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, body_or_manifest, check_same_name, is_dry_run
from portal.api.paging import paged
from portal.api.preconditions import based_on, etag
from portal.api.schema import BY_NAME, DRY_RUN, documented
from portal.common.previews import scan_risky
from portal.common.shortcuts import actor_of, authorize, existing, param, visible_tenant
from tenants import permissions
from tenants.actions.plans import delete_plan, save_plan
from tenants.actions.tenants import change_plan
from tenants.declared.bundle import plan_draft
from tenants.declared.drafts import PlanDraft
from tenants.models import Plan
from tenants.queries.lookups import Record
from tenants.spec.base import SpecModel
from tenants.spec.scalars import DnsLabel


class StoredPlan(Record):
    name: str
    description: str
    spec: dict[str, Any]
    ceiling: dict[str, str]


class PlanChange(Record):
    dry_run: bool
    diff: str
    tenants: dict[str, str]
    """The diff of each tenant that changes with the plan."""
    untouched: list[str]
    """The plan's other tenants."""
    scans: dict[str, UUID]
    """After a dry run: for each tenant that the change may hurt, the operation that scans its objects."""
    warnings: list[str]


class PlanChoice(SpecModel):
    plan: DnsLabel | None = None
    """Leave it out for no plan: the tenant then keeps the old plan's values as its own."""
    keep_own: bool = False
    """Whether the tenant's own values stay where the plan has one too."""


class TenantChange(Record):
    dry_run: bool
    diff: str
    """The diff of the effective spec."""
    warnings: list[str]


class PlanList(APIView):
    @documented("listPlans", "List the plans", page_of=StoredPlan, query=BY_NAME)
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        return paged(request, Plan.objects.filter(name__icontains=param(request, "q")), StoredPlan)


class PlanDetail(APIView):
    @documented("getPlan", "Read a plan", {200: StoredPlan})
    def get(self, request: Request, name: str) -> Response:
        authorize(request, permissions.READ_ALL)
        plan = existing(Plan.objects, name=name)
        return Response(StoredPlan.model_validate(plan).as_json(), headers=etag(plan.revision))

    @documented(
        "putPlan",
        "Create or replace a plan, and update its tenants",
        {200: PlanChange, 201: PlanChange},
        body=PlanDraft,
        query=DRY_RUN,
        if_match=True,
    )
    def put(self, request: Request, name: str) -> Response:
        authorize(request, permissions.CHANGE_PLAN)
        draft, dry_run = body_or_manifest(request, PlanDraft, plan_draft), is_dry_run(request)
        check_same_name("name", draft.name, name)
        seen = based_on(request, Plan.objects.filter(name=name).values_list("revision", flat=True).first())
        saved = save_plan(actor_of(request), draft, seen, dry_run=dry_run)
        scans = scan_risky(actor_of(request), saved.after, saved.tenants) if dry_run else {}
        ids = {tenant: each.pk for tenant, each in scans.items()}
        change = PlanChange.model_validate(vars(saved) | {"dry_run": dry_run, "scans": ids})
        status = HTTPStatus.CREATED if saved.created else HTTPStatus.OK
        return Response(change.as_json(), status, headers=None if dry_run else etag(saved.plan.revision))

    @documented("deletePlan", "Delete a plan that no tenant has", if_match=True)
    def delete(self, request: Request, name: str) -> Response:
        authorize(request, permissions.DELETE_PLAN)
        plan = existing(Plan.objects, name=name)
        based_on(request, plan.revision)
        delete_plan(actor_of(request), plan)
        return Response(status=HTTPStatus.NO_CONTENT)


class TenantPlan(APIView):
    @documented(
        "choosePlan",
        "Put a tenant on a plan",
        {200: TenantChange},
        body=PlanChoice,
        query=DRY_RUN,
        if_match=True,
    )
    def put(self, request: Request, name: str) -> Response:
        tenant, dry_run = visible_tenant(request, name), is_dry_run(request)
        choice, seen = body(request, PlanChoice), based_on(request, tenant.revision)
        actor, plan = actor_of(request), choice.plan or ""
        saved = change_plan(actor, tenant, plan, keep_own=choice.keep_own, based_on=seen, dry_run=dry_run)
        change = TenantChange(dry_run=dry_run, diff=saved.diff, warnings=list(map(str, saved.warnings)))
        return Response(change.as_json(), headers=None if dry_run else etag(saved.tenant.revision))
