"""Our verdicts on scheduling profiles, beside those of the real kube-scheduler."""

import json
import random
import subprocess

import pytest

from portal.cli.sandbox.tools import ensure_tools
from tenants.spec.errors import InvalidError, validate
from tenants.spec.scheduling_profile import ProfileSpec
from worker.desired.scheduler import configuration

CASES = 120


@pytest.fixture
def complaint_about(tmp_path):
    """With --write-config-to, kube-scheduler sets up every plugin and exits. It contacts no server."""
    flags = ["--master=https://127.0.0.1:1", "--secure-port=0", f"--write-config-to={tmp_path / 'out'}"]
    command = [ensure_tools() / "kube-scheduler", f"--config={tmp_path / 'in'}", *flags]

    def run(written):
        (tmp_path / "in").write_text(json.dumps(written))
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return done.stderr if done.returncode else ""

    return run


def random_spec(rng):
    def pick(good, bad):
        """None leaves the field out."""
        return rng.choice(bad if rng.random() < 0.06 else good)

    def some(**fields):
        return {name: value for name, value in fields.items() if value is not None}

    rising = sorted(rng.sample([0, 1, 50, 99, 100], rng.randint(1, 3)))
    utilizations = pick([rising], [[], [50, 0], [50, 50], [-1], [0, 101]])
    shape = [some(utilization=each, score=pick([0, 5, 10, None], [-1, 11])) for each in utilizations]
    kind = pick(["LeastAllocated", "MostAllocated", *["RequestedToCapacityRatio"] * 3], ["Packed", None])
    weights = [pick([0, 1, 100, None], [-1, 101]) for _ in range(rng.randint(0, 2))]
    strategy = some(
        type=kind,
        resources=[
            some(name=rng.choice(["cpu", "example.com/gpu", "cpus"]), weight=each) for each in weights
        ],
        requestedToCapacityRatio=pick([{"shape": shape}], [None, {}]) if "Ratio" in str(kind) else None,
    )
    constraints = [
        some(
            maxSkew=pick([1, 2**31 - 1], [0, -1, 2**31, None]),
            topologyKey=pick(["zone", "kubernetes.io/hostname"], ["", "a b", "A/b", None]),
            whenUnsatisfiable=pick(["DoNotSchedule", "ScheduleAnyway"], ["Never", None]),
            labelSelector=pick([None], [{}, {"matchLabels": {"a": "b"}}]),
        )
        for _ in range(rng.randint(0, 2))
    ]
    return some(
        scoringStrategy=rng.choice([strategy] * 5 + [None]),
        hardPodAffinityWeight=pick([0, 1, 100, None], [-1, 101, 1.5]),
        defaultingType=pick(["List"] * 6 + ["System", None], ["Other"]),
        defaultConstraints=constraints,
    )


def untouched(spec):
    """The fields in kube-scheduler's own places, with nothing filled in or left out."""
    places = {
        "NodeResourcesFit": ["scoringStrategy"],
        "InterPodAffinity": ["hardPodAffinityWeight"],
        "PodTopologySpread": ["defaultingType", "defaultConstraints"],
    }
    plugins = [
        {"name": name, "args": {key: spec[key] for key in keys if key in spec}}
        for name, keys in places.items()
    ]
    return configuration({}, "ours") | {"profiles": [{"schedulerName": "x", "pluginConfig": plugins}]}


def test_we_accept_exactly_what_kube_scheduler_accepts(complaint_about):
    rng, accepted, refused_fields = random.Random(1), {}, set()
    for number in range(CASES):
        spec = random_spec(rng)
        try:
            accepted[f"p{number}"], errors = validate(ProfileSpec, spec).as_written(), []
        except InvalidError as error:
            errors = error.errors
        theirs = complaint_about(untouched(spec))
        assert bool(errors) == bool(theirs), (spec, errors, theirs)
        refused_fields |= {each.field.rpartition(".")[2].partition("[")[0] for each in errors}
    assert CASES / 4 < len(accepted) < CASES * 3 / 4
    assert refused_fields == {
        *("type", "weight", "shape", "utilization", "score", "hardPodAffinityWeight", "defaultingType"),
        *("defaultConstraints", "maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector"),
    }
    assert complaint_about(configuration(accepted, "ours")) == ""


def test_without_profiles_it_does_not_become_the_default_scheduler(complaint_about, tmp_path):
    assert complaint_about(configuration({}, "ours")) == ""
    assert "default-scheduler" not in (tmp_path / "out").read_text()
