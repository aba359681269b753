"""The backtest and production agree, with the model and the events both read back from the store."""

import numpy as np
import pandas as pd
import pytest

from caseward.backtest.run import Backtest
from caseward.cases.history import History
from caseward.log.reading import read_events
from caseward.store import fits, registry
from tests.builders import START, day
from tests.learning.tickets import QUESTIONS, tickets

COMPARED = ["prediction", "low", "high"]


def daily_log():
    """Events fall on midnights, so that a run sees some cases at the very moment of an event."""
    log = tickets(400, noise=0.2)
    number = log["case"].str[1:].astype(int)
    return log.assign(
        time=log["time"].dt.ceil("D") - pd.to_timedelta(number - number // 5, unit="D"),
        amount=(log["amount"] + ".50").mask(number % 7 == 0),
        tags=np.array(["roof, garage", "roof", "007", None])[number % 4],
    )


def put_live(desk, model):
    with desk.store.changing(desk.process.name) as tx:
        version = registry.live_version(tx)
        version.version += 1
        version.tuning = vars(model.tuning)
        version.members = [
            {"fit": fits.add_fit(tx, each.fit.to_bytes(), [], {}), "age": each.age, "weight": each.weight}
            for each in model.members
        ]
        registry.save_version(tx, version)
        registry.add_deployment(tx, version.version, "from a backtest", actor="test", pinned=True)
    return version.version


@pytest.mark.parametrize("task", QUESTIONS)
def test_a_daily_run_stores_the_backtests_predictions(desk, task):
    features = {"case": ["team", "tags"], "event": ["amount"]}
    process = desk.configure(predict=QUESTIONS[task], features=features).process
    desk.deliver("log.csv", daily_log())
    events = read_events(desk.folder / "inbox" / "log.csv", process.columns)
    history = History.of(events, day(1000), process.complete)
    last = list(Backtest(process, history, 100, 100, ["ensemble"]).rounds())[-1]
    assert len(last.models["ensemble"].members) > 1
    expected = last.predictions["ensemble"].rename(columns={"value": "prediction"})
    expected = expected.join(history.events[["case", "time"]].take(last.interval.rows).reset_index(drop=True))
    expected["position"] = history.position[last.interval.rows]

    first_day = (expected["time"].min() - START).days
    desk.run(first_day - 1)
    version = put_live(desk, last.models["ensemble"])
    for on in (first_day, first_day + 3):
        desk.run(on)

    columns = ["case_id", "as_of", "position", "predicted", *COMPARED]
    rows = desk.query(f"SELECT {', '.join(columns)} FROM report_predictions WHERE model = %s", version)
    stored = pd.DataFrame(rows, columns=columns).astype({"as_of": expected["time"].dtype})
    stored = stored.rename(columns={"case_id": "case", "as_of": "time"})
    both = expected.merge(stored, on=["case", "time", "position"], suffixes=("", " stored"))
    assert (~both["certain"]).sum() >= 15
    for column in COMPARED:
        np.testing.assert_allclose(both[f"{column} stored"].astype(float), both[column], rtol=1e-6)
    if task != "number":
        assert both["predicted stored"].str.lower().tolist() == [str(v).lower() for v in both["predicted"]]
