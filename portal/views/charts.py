"""A usage series as SVG paths, in a box of WIDTH by HEIGHT."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from math import ceil

from portal.status.gauges import Gauge
from tenants.queries.history import Point
from tenants.spec import quantity

WIDTH, HEIGHT = 600, 150
_HEADROOM = 6
_COLUMNS = 60
_DAY = 86400


@dataclass(frozen=True)
class Chart:
    peak: Gauge
    top: str
    """The amount at the top of the box."""
    area: str
    used: str
    limit: str
    columns: list[str]
    """The tooltips of the chart's equally wide columns."""


def runs(points: list[Point]) -> list[list[Point]]:
    """Split wherever a sample is missing, so that no line is drawn across the gap."""
    found: list[list[Point]] = []
    for point in points:
        if found and point.at <= found[-1][-1].until:
            found[-1].append(point)
        else:
            found.append([point])
    return found


def _columns(points: list[Point], start: datetime, end: datetime, gauge: Gauge) -> list[str]:
    width = (end - start) / _COLUMNS
    peaks: dict[int, Point] = {}
    for point in points:
        for column in range((point.at - start) // width, min(_COLUMNS, ceil((point.until - start) / width))):
            if column not in peaks or point.used >= peaks[column].used:
                peaks[column] = point

    def words(point: Point) -> str:
        when = f"{point.at:%-d %b %Y}" if point.seconds >= _DAY else f"{point.at:%-d %b, %H:%M} UTC"
        return f"{when}: {replace(gauge, used=point.used, hard=point.hard).reading}"

    return [words(peaks[column]) if column in peaks else "Not measured" for column in range(_COLUMNS)]


def draw(name: str, points: list[Point], start: datetime, end: datetime) -> Chart:
    top = max(max(point.used, point.hard or 0) for point in points) or quantity.ONE

    def x(moment: datetime) -> str:
        return f"{min(1, (moment - start) / (end - start)) * WIDTH:.2f}"

    def steps(run: list[Point], amount: Callable[[Point], int | None]) -> str:
        heights = [HEIGHT - (amount(point) or 0) / top * (HEIGHT - _HEADROOM) for point in run]
        turns = (
            f"H{x(point.at)}V{height:.1f}"
            for point, height, before in zip(run[1:], heights[1:], heights, strict=False)
            if height != before
        )
        return f"M{x(run[0].at)} {heights[0]:.1f}{''.join(turns)}H{x(run[-1].until)}"

    lines = [(run, steps(run, lambda point: point.used)) for run in runs(points)]
    limited = runs([point for point in points if point.hard is not None])
    highest = max(reversed(points), key=lambda point: point.used)
    key, _, scopes = name.partition(" (")
    peak = Gauge.of(key, highest.used, highest.hard, scopes.removesuffix(")"))
    return Chart(
        peak=peak,
        top=peak.show(top),
        area="".join(f"{line}V{HEIGHT}H{x(run[0].at)}Z" for run, line in lines),
        used="".join(line for _, line in lines),
        limit="".join(steps(run, lambda point: point.hard) for run in limited),
        columns=_columns(points, start, end, peak),
    )
