"""A month's costs as CSV, in the columns of FOCUS 1.2, the FinOps Open Cost and Usage Specification."""

import csv
import json
from collections.abc import Iterator
from datetime import date

from django.http import HttpRequest, HttpResponse

from portal.common.shortcuts import param, user_of, visible_tenant
from portal.common.usage_export import as_text
from tenants.costs import spans
from tenants.costs.charges import Charge, plain, unit_hours
from tenants.costs.prices import LOAD_BALANCERS, STORAGE, storage_class_of, unit_of
from tenants.costs.spans import SECOND, Span
from tenants.queries.cost_readers import Reader
from tenants.queries.costs import AccountCosts, Statement, statement
from tenants.spec.errors import InvalidError, invalid

COLUMNS = (
    *("BilledCost", "BillingAccountId", "BillingAccountName", "BillingAccountType", "BillingCurrency"),
    *("BillingPeriodEnd", "BillingPeriodStart", "ChargeCategory", "ChargeClass", "ChargeDescription"),
    *("ChargeFrequency", "ChargePeriodEnd", "ChargePeriodStart", "ConsumedQuantity", "ConsumedUnit"),
    *("ContractedCost", "ContractedUnitPrice", "EffectiveCost", "InvoiceId", "InvoiceIssuerName"),
    *("ListCost", "ListUnitPrice", "PricingCategory", "PricingQuantity", "PricingUnit", "ProviderName"),
    *("PublisherName", "ServiceCategory", "ServiceName", "ServiceSubcategory", "SkuId", "SkuMeter"),
    *("SkuPriceDetails", "SkuPriceId", "SubAccountId", "SubAccountName", "SubAccountType", "Tags"),
    *("x_Ancestors", "x_Environment", "x_SavedBySleep", "x_UnobservedSeconds"),
)


def month_in(request: HttpRequest) -> date:
    text = param(request, "month")
    if month := spans.parse_month(text) if text else spans.month_of(spans.now()):
        return month
    raise InvalidError([invalid("month", text, "must be a year and a month, such as 2030-01")])


def _time(at: int) -> str:
    return spans.rfc3339(spans.moment(at))


def _service(resource: str) -> tuple[str, str, str]:
    if resource == LOAD_BALANCERS:
        return "Networking", "Application Networking", "Load Balancers"
    if resource == STORAGE or storage_class_of(resource):
        return "Storage", "Other (Storage)", "Persistent Volumes"
    return "Compute", "Containers", "Pods"


def _of_account(found: Statement, costs: AccountCosts) -> dict[str, str]:
    month, account = spans.span_of(found.month), costs.account
    identity = f"{found.cluster}/{account.name}/{account.pk}"
    return {
        "BillingAccountId": identity,
        "BillingAccountName": account.name,
        "BillingAccountType": "Tenant",
        "BillingCurrency": found.currency,
        "BillingPeriodStart": _time(month.start),
        "BillingPeriodEnd": _time(month.end),
        "InvoiceId": f"{identity}/{found.month:%Y-%m}" if found.is_closed else "",
        **dict.fromkeys(("InvoiceIssuerName", "ProviderName", "PublisherName"), found.cluster),
        "Tags": json.dumps(costs.labels, sort_keys=True) if costs.labels else "",
        "x_Ancestors": "/".join(each.name for each in costs.ancestors),
    }


def _of_charge(found: Statement, charge: Charge) -> dict[str, str]:
    resource, service = charge.resource, _service(charge.resource)
    missed = sum(gap.within(Span(charge.start, charge.end)).length for gap in found.gaps)
    return {
        **dict.fromkeys(("BilledCost", "ContractedCost", "EffectiveCost", "ListCost"), plain(charge.cost)),
        **dict.fromkeys(("ContractedUnitPrice", "ListUnitPrice"), plain(charge.unit_price)),
        **dict.fromkeys(("ConsumedQuantity", "PricingQuantity"), plain(unit_hours(resource, charge.used))),
        **dict.fromkeys(("ConsumedUnit", "PricingUnit"), unit_of(resource).name),
        **dict(zip(("ServiceCategory", "ServiceSubcategory", "ServiceName"), service, strict=True)),
        "ChargeCategory": "Usage",
        "ChargeDescription": f"{resource} in namespace {charge.namespace}",
        "ChargeFrequency": "Usage-Based",
        "ChargePeriodStart": _time(charge.start),
        "ChargePeriodEnd": _time(charge.end),
        "PricingCategory": "Standard",
        "SkuId": resource,
        "SkuMeter": resource,
        "SkuPriceId": f"{resource}:{plain(charge.unit_price)}",
        "SubAccountId": charge.namespace,
        "SubAccountName": charge.namespace,
        "SubAccountType": "Namespace",
        "x_Environment": charge.environment,
        "x_SavedBySleep": plain(charge.saving),
        "x_UnobservedSeconds": str(spans.next_second(missed) // SECOND),
    }


def _rows(found: Statement) -> Iterator[dict[str, str]]:
    for costs in found.accounts:
        shared = _of_account(found, costs)
        for charge in costs.charges:
            yield {column: as_text(cell) for column, cell in (shared | _of_charge(found, charge)).items()}


def costs_csv(request: HttpRequest) -> HttpResponse:
    """What the caller may see of the `month`, for all tenants or for one `tenant`. Raises InvalidError."""
    month, name = month_in(request), param(request, "tenant")
    found = statement(month, Reader(user_of(request)), [visible_tenant(request, name)] if name else None)
    headers = {"Content-Disposition": f'attachment; filename="{name or "all"}-costs-{month:%Y-%m}.csv"'}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    writer = csv.DictWriter(response, COLUMNS)
    writer.writeheader()
    writer.writerows(_rows(found))
    return response
