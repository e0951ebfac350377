from http import HTTPStatus
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body_or_manifest, check_same_name, is_dry_run
from portal.api.paging import paged
from portal.api.preconditions import based_on, etag
from portal.api.schema import BY_NAME, DRY_RUN, documented
from portal.common.shortcuts import actor_of, authorize, existing, param
from tenants import permissions
from tenants.actions.profiles import delete_profile, save_profile
from tenants.declared.bundle import profile_draft
from tenants.declared.drafts import ProfileDraft
from tenants.models import SchedulingProfile
from tenants.queries.lookups import Record


class StoredProfile(Record):
    name: str
    spec: dict[str, Any]


class ProfileChange(Record):
    dry_run: bool
    diff: str
    warnings: list[str]


class ProfileList(APIView):
    @documented(
        "listSchedulingProfiles", "List the scheduling profiles", page_of=StoredProfile, query=BY_NAME
    )
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        found = SchedulingProfile.objects.filter(name__icontains=param(request, "q"))
        return paged(request, found, StoredProfile)


class ProfileDetail(APIView):
    @documented("getSchedulingProfile", "Read a scheduling profile", {200: StoredProfile})
    def get(self, request: Request, name: str) -> Response:
        authorize(request, permissions.READ_ALL)
        profile = existing(SchedulingProfile.objects, name=name)
        return Response(StoredProfile.model_validate(profile).as_json(), headers=etag(profile.revision))

    @documented(
        "putSchedulingProfile",
        "Create or replace a scheduling profile",
        {200: ProfileChange, 201: ProfileChange},
        body=ProfileDraft,
        query=DRY_RUN,
        if_match=True,
    )
    def put(self, request: Request, name: str) -> Response:
        authorize(request, permissions.CHANGE_PROFILE)
        draft, dry_run = body_or_manifest(request, ProfileDraft, profile_draft), is_dry_run(request)
        check_same_name("name", draft.name, name)
        present = SchedulingProfile.objects.filter(name=name).values_list("revision", flat=True).first()
        saved = save_profile(actor_of(request), draft, based_on(request, present), dry_run=dry_run)
        change = ProfileChange(dry_run=dry_run, diff=saved.diff, warnings=saved.warnings)
        status = HTTPStatus.CREATED if saved.created else HTTPStatus.OK
        return Response(change.as_json(), status, headers=None if dry_run else etag(saved.profile.revision))

    @documented("deleteSchedulingProfile", "Delete a profile that no tenant or plan names", if_match=True)
    def delete(self, request: Request, name: str) -> Response:
        authorize(request, permissions.DELETE_PROFILE)
        profile = existing(SchedulingProfile.objects, name=name)
        based_on(request, profile.revision)
        delete_profile(actor_of(request), profile)
        return Response(status=HTTPStatus.NO_CONTENT)
