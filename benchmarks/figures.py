"""A benchmark's result, its target, and how it is printed."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Figure(NamedTuple):
    title: str
    value: float
    unit: str
    detail: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_missed(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self) -> str:
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        target = "".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
        mark = "MISS" if self.is_missed else "ok" if target else ""
        return f"{mark:5}{self.title:62}{self.value:8.2f} {self.unit:4}{target:14}{self.detail}".rstrip()


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def interleaved(variants: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs the variants in rotating order, so that drift affects all alike, after one warm-up round."""
    names = list(variants)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds + 1):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(variants[name]())
    return {name: found[1:] for name, found in results.items()}
