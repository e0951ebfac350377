"""The state that the clock gives a namespace, and the pods that its sleep spares."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from enforcement.policy.sleep.pods import SAFE_TO_EVICT, why_kept
from enforcement.policy.sleep.schedule import override_at, state_at
from tenants.spec.awake import DAYS, Window
from tenants.spec.errors import InvalidError, validate
from tests.support.objects import pod

OFFICE = {"days": list(DAYS[:5]), "from": "07:00", "to": "20:00", "timeZone": "Europe/Berlin"}
FRIDAY_NIGHT = {"days": ["Fri"], "from": "22:00", "to": "06:00"}
SMALL_HOURS = {"from": "02:15", "to": "02:45", "timeZone": "Europe/Berlin"}
NEW_ZEALAND = {"days": ["Mon"], "from": "09:00", "to": "17:00", "timeZone": "Pacific/Auckland"}


# 4 January 2027 is a Monday. Berlin's clocks change on 28 March and on 31 October.
@pytest.mark.parametrize(
    ("window", "override", "now", "expected"),
    [
        (OFFICE, "", "01-04T05:59", "asleep until 2027-01-04T06:00:00Z"),
        (OFFICE, "", "01-04T06:00", "awake until 2027-01-04T19:00:00Z"),
        (OFFICE, "", "01-08T19:00", "asleep until 2027-01-11T06:00:00Z"),
        (OFFICE, "", "03-27T12:00", "asleep until 2027-03-29T05:00:00Z"),
        (FRIDAY_NIGHT, "", "01-09T05:00", "awake until 2027-01-09T06:00:00Z"),
        (FRIDAY_NIGHT, "", "01-08T05:00", "asleep until 2027-01-08T22:00:00Z"),
        (NEW_ZEALAND, "", "01-03T20:00", "awake until 2027-01-04T04:00:00Z"),
        (SMALL_HOURS, "", "03-28T01:00", "awake until 2027-03-28T01:45:00Z"),
        (SMALL_HOURS, "", "10-31T01:00", "awake until 2027-10-31T01:45:00Z"),
        ({"days": list(DAYS[:5])}, "", "01-05T00:00", "awake until 2027-01-09T00:00:00Z"),
        ({}, "", "01-04T00:00", "awake"),
        (None, "", "01-04T00:00", "awake"),
        (OFFICE, "awake", "01-09T10:00", "awake until 2027-01-11T19:00:00Z"),
        (OFFICE, "awake until 2027-01-04T19:00:00Z", "01-04T19:00", "asleep until 2027-01-05T06:00:00Z"),
        (OFFICE, "awake until 2099-01-01T00:00:00Z", "01-04T22:00", "awake until 2027-01-05T19:00:00Z"),
        (OFFICE, "asleep", "01-04T12:00", "asleep until 2027-01-05T06:00:00Z"),
        (OFFICE, "asleep until noon", "01-04T12:00", "awake until 2027-01-04T19:00:00Z"),
        (None, "asleep", "01-04T12:00", "asleep"),
        (None, "asleep until 2027-01-05T06:00:00Z", "01-04T12:00", "awake"),
    ],
)
def test_the_state_follows_from_the_clock(window, override, now, expected):
    window = None if window is None else validate(Window, window)
    assert str(state_at(window, override, datetime.fromisoformat(f"2027-{now}Z"))) == expected


def test_any_window_agrees_with_the_wall_clock_and_every_state_ends_when_it_says():
    rng = random.Random(1)
    changes = {"Europe/Berlin": (3, 28), "America/Santiago": (9, 5), "Australia/Lord_Howe": (4, 4)}
    for _ in range(150):
        zone, (start, end) = rng.choice(list(changes)), rng.sample(range(48), 2)
        days = rng.sample(DAYS, rng.randint(1, 6))
        start, end = (f"{each // 2:02}:{each % 2 * 30:02}" for each in (start, end))
        window = validate(Window, {"days": days, "from": start, "to": end, "timeZone": zone})
        now = datetime(2027, *changes[zone], tzinfo=UTC) + timedelta(minutes=rng.randint(-3000, 3000))
        state, local = state_at(window, "", now), now.astimezone(ZoneInfo(zone))

        today, yesterday, clock = DAYS[local.weekday()], DAYS[local.weekday() - 1], f"{local:%H:%M}"
        is_open = today in days and start <= clock and (clock < end or end < start)
        is_open |= yesterday in days and clock < end < start
        offsets = {(now + timedelta(hours=each)).astimezone(local.tzinfo).utcoffset() for each in (-2, 2)}
        assert state.asleep != is_open or (len(offsets) > 1 and not state.asleep), (window, now)

        assert now < state.until <= now + timedelta(days=7, hours=1)
        assert state_at(window, "", state.until - timedelta(seconds=1)) == state
        assert state_at(window, "", state.until).asleep != state.asleep
        for word in ("awake", "asleep"):
            asked = override_at(window, word, now)
            assert state_at(window, str(asked), asked.until - timedelta(seconds=1)) == asked
            assert state_at(window, str(asked), asked.until).asleep != asked.asleep


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"from": "7:00"}, "must be a time of day"),
        ({"to": "07:00"}, "must differ from `from`"),
        ({"from": "24:00"}, "must be before 24:00"),
        ({"days": []}, "at least one day"),
        ({"timeZone": "Berlin"}, "must be the name of a time zone"),
    ],
)
def test_a_wrong_window_is_named(fields, cause):
    with pytest.raises(InvalidError, match=cause):
        validate(Window, OFFICE | fields)


def test_a_stored_window_whose_time_zone_has_gone_strands_nothing():
    window = validate(Window, OFFICE | {"timeZone": "Europe/Atlantis"}, stored=True)
    assert str(state_at(window, "", datetime(2027, 1, 3, tzinfo=UTC))) == "awake"


@pytest.mark.parametrize(
    ("spec", "annotations", "reason"),
    [
        ({}, {}, ""),
        ({"restartPolicy": "OnFailure"}, {}, "it runs until it has finished"),
        ({"volumes": [{"name": "a", "persistentVolumeClaim": {}}]}, {}, ""),
        ({"volumes": [{"name": "a", "emptyDir": {"medium": "Memory"}}]}, {}, ""),
        ({"volumes": [{"name": "a", "ephemeral": {}}]}, {}, "the data in its volume a would be lost"),
        (
            {"volumes": [{"name": name, "emptyDir": {}} for name in "abc"]},
            {f"{SAFE_TO_EVICT}-local-volumes": "a, c"},
            "the data in its volume b would be lost",
        ),
        ({}, {SAFE_TO_EVICT: "false"}, f"it has the annotation {SAFE_TO_EVICT}=false"),
    ],
)
def test_a_custom_controllers_pod_is_removed_unless_something_would_be_lost(spec, annotations, reason):
    obj = pod(**spec)
    obj["metadata"] |= {
        "annotations": annotations,
        "ownerReferences": [{"kind": "Widget", "controller": True}],
    }
    assert why_kept(obj).partition(". ")[0] == reason
