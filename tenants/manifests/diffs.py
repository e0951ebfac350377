"""Unified diffs of any length. difflib's own matching takes minutes on a long list of similar lines."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from rapidfuzz.distance import Levenshtein

_CONTEXT_LINES = 2


class _Matcher(SequenceMatcher[str]):
    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__()
        self._found = Levenshtein.opcodes(before, after).as_list()

    def get_opcodes(self) -> list[Any]:
        """Changes that touch each other read as one."""
        runs = (
            (is_equal, list(run)) for is_equal, run in groupby(self._found, lambda each: each[0] == "equal")
        )
        return [
            ("equal" if is_equal else "replace", run[0][1], run[-1][2], run[0][3], run[-1][4])
            for is_equal, run in runs
        ]


def _span(start: int, end: int) -> str:
    return str(start + 1) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _lines(before: list[str], after: list[str]) -> Iterator[str]:
    for hunk in _Matcher(before, after).get_grouped_opcodes(_CONTEXT_LINES):
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@"
        for kind, old_start, old_end, new_start, new_end in hunk:
            yield from ((" " if kind == "equal" else "-") + line for line in before[old_start:old_end])
            if kind != "equal":
                yield from (f"+{line}" for line in after[new_start:new_end])


def text_diff(before: str, after: str) -> str:
    return "\n".join(_lines(before.splitlines(), after.splitlines()))
