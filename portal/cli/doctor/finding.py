from collections.abc import Callable

Check = Callable[[], str]
"""Returns a line that describes the healthy state, or raises ProblemError."""


class ProblemError(Exception):
    def __init__(self, problem: object, remedy: str) -> None:
        super().__init__(" ".join(str(problem).split()))
        self.remedy = remedy
