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
def nav_link(context: template.RequestContext, route: str, words: str, *also: str) -> dict[str, object]:
    """It is marked on every page below its own, and below the paths in `also`."""
    url, here = reverse(route), context.request.path
    return {
        "url": url,
        "words": words,
        "is_current": here == url or (url != "/" and here.startswith((url, *also))),
    }


@register.filter
def sentence(text: object) -> str:
    """Messages are written for kubectl: in lower case, and without a full stop."""
    words = str(text)
    return words[:1].upper() + words[1:] + ("" if words.endswith((".", "?", "/")) else ".")


@register.filter
def raises(request: QuotaRequest) -> str:
    amounts = request.granted or request.asked
    return ", ".join(
        f"{label_for(key)} from {request.before[key]} to {amounts[key]}" for key in sorted(amounts)
    )
