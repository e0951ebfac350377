"""The dated lists of prices."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from portal.common.shortcuts import actor_of, authorize, user_of
from portal.forms.prices import PriceForm
from portal.views.rendering import flashing_errors, page_of, submitted
from tenants import permissions
from tenants.actions.prices import delete_prices, earliest_change, save_prices
from tenants.costs.spans import moment
from tenants.queries.prices import Prices, present


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    prices = Prices()
    context = {
        "page": page_of(request, prices.lists[::-1]),
        "revision": prices.revision,
        "first": next(iter(prices.lists), None),
        "in_force": prices.at(present()),
        "earliest": moment(earliest_change()),
        "may_change": permissions.CHANGE_PRICES.allows(user_of(request)),
    }
    return render(request, "costs/prices.html", context)


def edit(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.CHANGE_PRICES)
    form, saved = PriceForm(submitted(request), Prices()), None
    if form.is_valid():
        is_preview, revision = "preview" in request.POST, form.cleaned_data["revision"]
        with form.relaying():
            saved = save_prices(actor_of(request), form.draft, revision, dry_run=is_preview)
            if not is_preview:
                messages.success(request, f"Saved the {saved.prices}." if saved.diff else "Nothing changed.")
                return redirect("prices")
    return render(request, "costs/price_form.html", {"form": form, "saved": saved})


@require_POST
def delete(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.CHANGE_PRICES)
    with flashing_errors(request):
        deleted = delete_prices(actor_of(request), request.POST.get("from", ""), request.POST.get("revision"))
        messages.success(request, f"Deleted the {deleted}.")
    return redirect("prices")
