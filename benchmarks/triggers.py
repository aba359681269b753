"""False alarms and delay of the drift and accuracy triggers, checked daily on steady logs.

It runs production's own days in memory. CASEWARD_LOGS names the folder of public logs. `--windows` keeps
the drift tests' tables for evidently_drift.py.
"""

import argparse
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from steady_log import FIRST_DAY, steady_log

from caseward.alerts.outbox import ALERTS
from caseward.backtest.days import Days
from caseward.cases.history import History
from caseward.days import DAY
from caseward.models import registry
from caseward.models.model import score
from caseward.models.serving import load_model
from caseward.monitoring.drift.features import monitored_columns
from caseward.monitoring.drift.monitor import AGES
from caseward.monitoring.observations import Observations
from caseward.process import load_process
from caseward.targets import indicator_for

PROCESS = load_process(Path(__file__).parents[1] / "tests" / "processes" / "steady.yaml")
HORIZON = indicator_for(PROCESS).horizon.total_seconds()
DAYS, CHANGE, DAYS_WITH_CHANGE = 730, 400, 600


def history_of(days: int, per_day: int, seed: int, slow_from: int | None) -> History:
    log = steady_log(days, per_day, seed, slow_from)
    events = log.astype(dict.fromkeys(log, "str") | {"time": "datetime64[us, UTC]"})
    return History.of(events, (FIRST_DAY + timedelta(days)).to_pydatetime(), PROCESS.complete)


def days_since_start(times) -> np.ndarray:
    return (np.asarray(times) - FIRST_DAY.timestamp()) // DAY


def write_windows(history: History, path: Path) -> None:
    cases, columns = np.arange(len(history.case_ids)), monitored_columns(PROCESS, PROCESS.features)
    activities = history.events["activity"].value_counts().index[:5]
    tables = [
        Observations(PROCESS, history, cases, part * HORIZON)
        .table(columns, activities)
        .drop(columns="prediction")
        .assign(age=part * HORIZON / DAY, day=days_since_start(history.started_at))
        for part in AGES[2:]
    ]
    pd.concat(tables).to_parquet(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-day", type=int, default=30)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--slow", action="store_true", help=f"cases take 50%% longer from day {CHANGE}")
    parser.add_argument("--windows", type=Path, help="a folder")
    args = parser.parse_args()
    days = DAYS_WITH_CHANGE if args.slow else DAYS
    for seed in args.seeds:
        history = history_of(days, args.per_day, seed, CHANGE if args.slow else None)
        if args.windows:
            write_windows(history, args.windows / f"{args.per_day}-a-day-seed-{seed}.parquet")
        backtest = Days(PROCESS, history.events, {"file": PROCESS})
        backtest.run((FIRST_DAY + timedelta(day)).to_pydatetime() for day in range(1, days + 1))
        tx = backtest.view("file")
        raised = tx.find(ALERTS, kind=["drift", "accuracy", "expectation", "volume", "silence"])
        alerts = sorted(((each.as_of - FIRST_DAY).days, each.kind) for each in raised)
        live = {(each.as_of - FIRST_DAY).days: each.version for each in reversed(registry.deployments(tx))}
        models = {day: load_model(tx, registry.find_version(tx, number)) for day, number in live.items()}
        line = f"{args.per_day} a day, seed {seed}: alerts {alerts}, trained on days {list(models)}"
        if args.slow:
            began = days_since_start(history.started_at)
            last = np.flatnonzero((began >= days - 60) & (began < days - 46))[:1000]
            stale = models[max(day for day in models if day <= CHANGE)]
            before, after = (score(PROCESS, model, history, last) for model in (stale, models[max(models)]))
            line += f"; on the last cohort F1 {before['f1']:.2f} -> {after['f1']:.2f}"
            line += f", Brier {before['brier']:.3f} -> {after['brier']:.3f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
