"""Usage history as CSV."""

import csv
from decimal import Decimal

from django.http import HttpResponse

from tenants.models import Tenant
from tenants.queries.history import usage_history
from tenants.spec import quantity


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def in_units(millis: int | None) -> str:
    """Cores, bytes or a count."""
    return "" if millis is None else f"{Decimal(millis) / quantity.ONE:f}"


def usage_csv(tenant: Tenant, period: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{tenant.name}-usage-{period}.csv"'}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    writer = csv.writer(response)
    writer.writerow(["tenant", "resource", "from", "until", "peak", "limit"])
    for name, points in usage_history(tenant, period).items():
        for each in points:
            span = each.at.isoformat(), each.until.isoformat()
            writer.writerow([tenant.name, as_text(name), *span, in_units(each.used), in_units(each.hard)])
    return response
