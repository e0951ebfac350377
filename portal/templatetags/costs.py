from decimal import Decimal
from itertools import dropwhile

from django import template

from portal.status.gauges import label_for
from tenants.costs.charges import in_cents
from tenants.costs.prices import storage_class_of, unit_of

register = template.Library()


@register.filter
def amount(number: Decimal | None) -> str:
    return "\N{EN DASH}" if number is None else f"{in_cents(number):,}"


@register.filter
def resource_label(resource: str) -> str:
    return f"Storage, class {name}" if (name := storage_class_of(resource)) else label_for(resource)


@register.filter
def unit_label(resource: str) -> str:
    return unit_of(resource).name.lower().replace("gib", "GiB").removesuffix("s")


@register.filter
def duration(seconds: int) -> str:
    """In its largest unit and the next one."""
    parts = [
        (seconds // 86400, "d"),
        (seconds // 3600 % 24, "h"),
        (seconds // 60 % 60, "min"),
        (seconds % 60, "s"),
    ]
    largest = list(dropwhile(lambda part: not part[0], parts))[:2]
    return " ".join(f"{count} {unit}" for count, unit in largest if count)
