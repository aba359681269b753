import numpy as np
import pytest

from caseward.models.leakage import find_leakage
from tests.models.tickets import history_of, ticket_process, tickets

EVENTS = tickets(400, noise=0.25)
CLOSED_AT = EVENTS.groupby("case")["time"].transform("max").dt.strftime("%d/%m/%Y %H:%M")


def found_in(events, task="binary", cases=400, **features):
    process = ticket_process(task, features=features)
    return find_leakage(process, history_of(events, process), np.arange(cases))


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_closing_time_on_every_row_is_named(task):
    (found,) = found_in(EVENTS.assign(closed_at=CLOSED_AT), task, event=["Closed_At", "Amount"])
    assert found.describe().startswith("Closed_At may give the outcome away")
    assert (found.without_it < found.with_it) == (task == "binary")


def test_the_same_column_is_honest_if_it_is_filled_in_at_the_end():
    events = EVENTS.assign(closed_at=CLOSED_AT.where(EVENTS["activity"] == "Closed"))
    assert found_in(events, event=["closed_at"]) == []


@pytest.mark.parametrize("task", ["binary", "regression", "multiclass"])
@pytest.mark.parametrize("cases", [0, 10, 400])
def test_it_is_quiet_on_an_attribute_that_only_helps(task, cases):
    assert found_in(EVENTS, task, cases) == []
