"""Shows a user what they typed when the object that their form edits has been deleted meanwhile."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from portal.forms.editing import EditForm

Found = TypeVar("Found")


def unless_gone(request: HttpRequest, find: Callable[[], Found]) -> Found | None:
    try:
        return find()
    except Http404:
        if request.method == "POST":
            return None
        raise


def render_gone(request: HttpRequest, form: EditForm, what: str) -> HttpResponse:
    """Shows only what the user sent, so a hidden tenant and a missing one still look the same."""
    if not form.is_gone:  # the POST did not come from a form for this object
        raise Http404
    typed = [form[name] for name in form.changed_data if not form[name].is_hidden]
    return render(request, "gone.html", {"what": what, "typed": typed}, status=HTTPStatus.NOT_FOUND)
