"""Keeps one caller's requests across namespaces from exhausting the gateway."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from enforcement.gateway.replies import StatusError


class Limit:
    """A limit on concurrent use, of which one user may hold half."""

    def __init__(self, what: str, total: int) -> None:
        self._what = what
        self._total = total
        self._held: Counter[str] = Counter()

    @contextmanager
    def holding(self, username: str, amount: int = 1) -> Iterator[None]:
        for whose, held, most in (
            ("one user", self._held[username], self._total // 2),
            ("all users", self._held.total(), self._total),
        ):
            if held + amount > most:
                message = (
                    f"Allotment's gateway allows {whose} {most} {self._what}. {held} are in use, and this "
                    f"request needs {amount} more. Name a namespace, or try again later"
                )
                raise StatusError(HTTPStatus.TOO_MANY_REQUESTS, "TooManyRequests", message)
        self._held[username] += amount
        try:
            yield
        finally:
            self._held -= Counter({username: amount})
