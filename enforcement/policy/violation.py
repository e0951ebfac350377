"""One way in which an object breaks a rule."""

from typing import NamedTuple

from tenants.spec.rollout import Mode


class Violation(NamedTuple):
    rule: str
    key: str
    """The same for repeats of one violation, even where the message has changing numbers."""
    message: str
    mode: Mode = "Enforce"
