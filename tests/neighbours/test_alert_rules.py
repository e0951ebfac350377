"""The chart's alerts, on made-up series."""

from pathlib import Path

import pytest
import yaml

from tests.neighbours.prometheus import ALERTS, promtool, selectors

FILE = Path(__file__).with_name("alert_cases.yaml")
HEALTHY, *FAULTS = yaml.safe_load(FILE.read_text())["tests"]


def test_each_alert_fires_when_it_should_and_only_then():
    assert "SUCCESS" in promtool("test", "rules", FILE)


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_has_a_case_that_fires_one_that_does_not_and_healthy_series(rule):
    checks = [
        each for case in FAULTS for each in case["alert_rule_test"] if each["alertname"] == rule["alert"]
    ]
    assert {bool(each.get("exp_alerts")) for each in checks} == {True, False}
    read = {each.partition("{")[0] for each in selectors(rule["expr"])}
    assert read
    assert read <= {each["series"].partition("{")[0] for each in HEALTHY["input_series"]}
