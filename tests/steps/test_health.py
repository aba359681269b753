import pytest

from caseward.process.process import PRESETS
from caseward.steps.health import is_overdue
from tests.builders import day


@pytest.mark.parametrize(
    ("schedule", "days", "overdue"),
    [("@daily", 1.9, False), ("@daily", 2.1, True), ("0 6 * * 1", 6, False), (None, 900, False)],
)
def test_a_run_is_overdue_once_two_have_come_due(schedule, days, overdue):
    assert is_overdue(schedule, day(0), day(days)) == overdue


@pytest.mark.parametrize("schedule", PRESETS)
def test_every_preset_is_understood(schedule):
    assert is_overdue(schedule, day(0), day(900)) == (schedule != "@once")
