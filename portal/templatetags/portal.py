from django import template
from django.urls import reverse

from portal.status.gauges import label_for
from portal.status.health import liveness
from tenants.config import config
from tenants.models import QuotaRequest

register = template.Library()


@register.simple_tag
def cluster_name() -> str:
    return config().cluster_name


@register.simple_tag
def outage() -> str:
    return liveness().outage


@register.simple_tag
def enforcement_off() -> bool:
    return liveness().is_enforcement_off


@register.inclusion_tag("parts/nav_link.html", takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str, *also: str) -> dict[str, object]:
    """A link that is marked as current on its own page, on pages below it, and below the paths in `also`."""
    url, here = reverse(route), context.request.path
    is_current = here == url or (url != "/" and here.startswith((url, *also)))
    return {"url": url, "label": label, "is_current": is_current}


@register.filter
def sentence(text: object) -> str:
    """Adds the capital and the full stop that messages lack, because they are written for kubectl."""
    words = str(text)
    return words[:1].upper() + words[1:] + ("" if words.endswith((".", "?", "/")) else ".")


@register.filter
def raises(request: QuotaRequest) -> str:
    amounts = request.granted or request.asked
    return ", ".join(
        f"{label_for(key)} from {request.before[key]} to {amounts[key]}" for key in sorted(amounts)
    )
