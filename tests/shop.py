"""The churn example at a small size, with one scenario's response replaced."""

import yaml

from caseward.apps.demo import churn
from tests.builders import PROCESS_FILES, day

EXAMPLES = PROCESS_FILES.parents[1] / "include/processes"
TRAINED, BEGINS, FOUND = 30, 40, 48
"""The days of the first model, of the event's start, and of the first run that sees it."""


def shop_settings(**changes):
    settings = yaml.safe_load((EXAMPLES / "churn.yaml").read_text())
    return settings | {"update": {"window": 800, "triggers": {"drift": {}}}} | changes


def shop_scenarios(**response):
    """With `response` as that of the competitor's campaign."""
    scenarios = yaml.safe_load((EXAMPLES / "churn.scenarios.yaml").read_text())
    scenarios[1]["response"] = response or scenarios[1]["response"]
    return scenarios


def shop_log(own=(), competitor=(), days=80):
    periods = ([(day(start), day(end)) for start, end in spans] for spans in (own, competitor))
    return churn.simulate((day(0), day(days)), *periods)


def open_shop(desk, log, scenarios, **changes):
    """Up to the first model."""
    describe(desk, scenarios, **changes).deliver("log.csv", log)
    assert desk.run(TRAINED).deployed == 1


def describe(desk, scenarios, **changes):
    desk.file.with_suffix(".scenarios.yaml").write_text(yaml.safe_dump(scenarios))
    return desk.configure(**shop_settings(source={"files": "inbox/*"}, **changes))
