"""The list of people, one person's access, and their removal."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from portal.common.bindings import removal_warnings
from portal.common.shortcuts import actor_of, authorize, param
from portal.common.waiting import await_result
from portal.forms.people import RemovalForm
from portal.views.rendering import flash_outcome, flash_saved, page_of, render_lookup, submitted
from tenants import permissions
from tenants.actions.lookups import look_up
from tenants.actions.operations import unbind_person
from tenants.actions.people import readmit_person, remove_person
from tenants.models import Operation
from tenants.queries.people import find_person, known_names, with_accounts


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    query = param(request, "q")
    page = page_of(request, known_names(query))
    context = {"page": page, "rows": with_accounts(list(page)), "tab": "people", "query": query}
    return render(request, "people/index.html", context)


@require_safe
def detail(request: HttpRequest, person: str) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    return render(request, "people/person.html", {"person": find_person(person)})


@require_safe
def bindings(request: HttpRequest, person: str) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    lookup = look_up(actor_of(request), Operation.Kind.FIND_BINDINGS, target=person)
    return render_lookup(request, lookup, "people/bindings.html", lambda result: result | {"name": person})


@require_POST
def unbind(request: HttpRequest, person: str) -> HttpResponse:
    authorize(request, permissions.UNBIND_PERSON)
    operation = await_result(unbind_person(actor_of(request), person))
    flash_outcome(request, operation, f"Took {person} out of those role bindings.")
    return redirect("person", person)


def remove(request: HttpRequest, person: str) -> HttpResponse:
    authorize(request, permissions.REMOVE_PERSON)
    form, found = RemovalForm(submitted(request), person, person), find_person(person)
    if form.is_valid():
        with form.relaying():
            keep = form.cleaned_data["keep_bindings"]
            unbinding = remove_person(actor_of(request), person, keep_bindings=keep)
            done = f"Removed {person}. This page lists whatever they can still reach."
            flash_saved(request, done, removal_warnings(found, unbinding))
            return redirect("person", person)
    context = {
        "form": form,
        "person": found,
        "lost": {each.tenant for each in found.reach if not each.outlives_removal},
        "kept": [each for each in found.reach if each.outlives_removal],
        "back": reverse("person", args=[person]),
    }
    return render(request, "people/remove.html", context)


@require_POST
def readmit(request: HttpRequest, person: str) -> HttpResponse:
    authorize(request, permissions.READMIT_PERSON)
    readmit_person(actor_of(request), person)
    messages.success(request, f"{person} can log in again.")
    return redirect("person", person)
