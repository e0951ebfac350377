"""An amount of money as people write it. It stays text, so that no float ever holds it."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from tenants.spec.base import on_save

_AMOUNT = re.compile(r"[0-9]{1,12}(\.[0-9]{1,9})?")


def _money_text(value: object) -> str:
    """People write `500` and `0.04` without quotes."""
    text = f"{Decimal(repr(value)):f}" if isinstance(value, float) else str(value)
    if not _AMOUNT.fullmatch(text):
        raise ValueError("must be an amount such as 500 or 0.04, with at most 12 digits and 9 decimals")
    return text


def _check_budget(text: str) -> None:
    if not Decimal(text):
        raise ValueError("must be greater than 0; leave it out for no budget")


Money = Annotated[str, BeforeValidator(_money_text)]
# A CRD has no type for "string or fraction".
Budget = Annotated[
    Money, on_save(_check_budget), WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True})
]
