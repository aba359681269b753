from caseward.backtest.policies import NAMES, compare_policies
from caseward.cases.history import History
from tests.builders import day, process_with
from tests.desk import tickets

PROCESS = process_with(features={"case": ["kind"]}, model={"trees": 10})


def test_the_accuracy_trigger_follows_a_change_with_fewer_retrainings():
    log = tickets(days=130, flipped_from=70).astype({"time": "datetime64[us, UTC]"})
    history = History.of(log, day(150), PROCESS.complete)
    rows = {row["policy"]: row for row in compare_policies(PROCESS, history, 150, 80, "non_cumulative")}
    assert tuple(rows) == NAMES
    never, triggered, always = (rows[name] for name in ("never", "accuracy", "every step"))
    assert 0 == never["retrainings"] < triggered["retrainings"] < always["retrainings"] / 2
    assert triggered["alerts"] == 1
    assert triggered["undecided"]["f1"] > never["undecided"]["f1"] + 0.15
