"""Strings with a grammar: names, label keys and values, regexes and quantities."""

import math
import re
from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from tenants.spec import quantity
from tenants.spec.base import on_save

_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_DNS_SUBDOMAIN = re.compile(rf"{_DNS_LABEL.pattern}(\.{_DNS_LABEL.pattern})*")
_LABEL_WORD = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?")
_LABEL_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit"
LONGEST_REGEX = 1000
LONGEST_QUANTITY = 40


def check_dns_label(text: str) -> str:
    if len(text) > 63 or not _DNS_LABEL.fullmatch(text):
        raise ValueError(
            "must be a DNS label: at most 63 lower-case letters, digits or '-', "
            "starting and ending with a letter or digit"
        )
    return text


def check_dns_subdomain(text: str) -> str:
    if len(text) > 253 or not _DNS_SUBDOMAIN.fullmatch(text):
        raise ValueError("must be a DNS name: at most 253 lower-case letters, digits, '-' or '.'")
    return text


def check_label_key(text: str) -> str:
    prefix, slash, word = text.rpartition("/")
    if slash and (len(prefix) > 253 or not _DNS_SUBDOMAIN.fullmatch(prefix)):
        raise ValueError("the part before '/' must be a DNS name in lower case")
    if len(word) > 63 or not _LABEL_WORD.fullmatch(word):
        raise ValueError(f"must be {_LABEL_WORD_RULE}, after an optional prefix such as example.com/")
    return text


def _check_annotation_key(text: str) -> None:
    check_label_key(text.lower())


def _check_label_value(text: str) -> None:
    if text and (len(text) > 63 or not _LABEL_WORD.fullmatch(text)):
        raise ValueError(f"must be {_LABEL_WORD_RULE}")


def _check_text(text: str) -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise ValueError("must not hold a NUL or half of a surrogate pair")
    return text


def _check_plain_name(text: str) -> None:
    if not text:
        raise ValueError("must not be empty")
    if len(text) > 253:
        raise ValueError("must be at most 253 characters")
    if text != text.strip() or not text.isprintable():
        raise ValueError("must not start or end with a space, or hold invisible characters")


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.dot_nl = True  # or `.+` would not match the whole of an annotation with several lines
    return re2.compile(pattern, options)


def search(pattern: str, text: str) -> bool:
    """RE2, so an admin's regex has Go's syntax and takes linear time on any input."""
    return _compile(pattern).search(text) is not None


def fullmatch(pattern: str, text: str) -> bool:
    """For allow lists. With a partial match, a user could embed an allowed value in any other."""
    return _compile(pattern).fullmatch(text) is not None


def _check_regex(pattern: str) -> str:
    if len(pattern) > LONGEST_REGEX:
        raise ValueError(f"must be at most {LONGEST_REGEX} characters")
    try:
        _compile(_check_text(pattern))
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise ValueError(f"is not an RE2 regular expression: {reason}") from None
    return pattern


def _quantity_text(value: object) -> str:
    """People write `pods: 10` and `cpu: 0.5` without quotes."""
    if isinstance(value, float) and math.isfinite(value):
        value = int(value) if value.is_integer() else repr(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be a quantity, such as 10, 500m or 16Gi")
    text = str(value)
    if len(text) > LONGEST_QUANTITY:
        raise ValueError(f"must be at most {LONGEST_QUANTITY} characters")
    millis = quantity.parse(text)
    if millis < 0:
        raise ValueError("must be greater than or equal to 0")
    if millis >= quantity.LARGEST:
        raise ValueError("must be less than 8Ei")
    return text


Text = Annotated[str, on_save(_check_text)]
DnsLabel = Annotated[str, on_save(check_dns_label)]
DnsSubdomain = Annotated[str, on_save(check_dns_subdomain)]
LabelKey = Annotated[str, on_save(check_label_key)]
LabelValue = Annotated[str, on_save(_check_label_value)]
AnnotationKey = Annotated[str, on_save(_check_annotation_key)]
PlainName = Annotated[str, on_save(_check_plain_name)]
Regex = Annotated[str, AfterValidator(_check_regex)]
Quantity = Annotated[
    str,
    BeforeValidator(_quantity_text),
    # A CRD has no type for "string or fraction".
    WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True}),
]
