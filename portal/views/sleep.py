"""Putting a namespace to sleep, and waking it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from portal.common.shortcuts import actor_of, visible_namespace
from portal.common.waiting import await_result
from portal.forms.editing import EditForm
from portal.status.sleep import sleep_status
from portal.views.gone import render_gone
from portal.views.rendering import flash_outcome, flashing_errors, render_lookup, submit_form, submitted
from tenants import permissions
from tenants.actions.sleep import preview_sleep, sleep_namespace, wake_namespace


def sleep(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.ACT_ON_NAMESPACE)
    form, back = EditForm(submitted(request), row, {}), reverse("namespace", args=[name, namespace])
    if form.is_gone:
        return render_gone(request, form, f"Namespace {namespace}")
    if submit_form(
        request, form, lambda actor: sleep_namespace(actor, row), f"Put namespace {row} to sleep."
    ):
        return redirect(back)
    context = {"form": form, "tenant": row.tenant, "namespace": row, "back": back, "sleep": sleep_status(row)}
    return render(request, "namespaces/sleep.html", context)


@require_safe
def pods(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.READ_NAMESPACE)
    lookup = preview_sleep(actor_of(request), row)
    return render_lookup(request, lookup, "namespaces/sleep_pods.html", lambda result: {"preview": result})


@require_POST
def wake(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace)
    with flashing_errors(request):
        flash_outcome(request, await_result(wake_namespace(actor_of(request), row)), f"Woke namespace {row}.")
    return redirect("namespace", name, namespace)
