"""False alarms and delay of the drift and accuracy triggers, checked daily on steady logs.

It runs production's triggers in memory, with models trained as production trains them but with no
gate. CASEWARD_LOGS names the folder of public logs. `--windows` keeps the drift tests' tables for
evidently_drift.py.
"""

import argparse
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from steady_log import FIRST_DAY, steady_log

from caseward.backtest.monitor import Monitor
from caseward.cases.history import History
from caseward.indicators import indicator_for
from caseward.learning.fit import fit_cases
from caseward.learning.model import Model, next_model
from caseward.learning.scores import score
from caseward.monitoring.days import DAY
from caseward.monitoring.drift.aspects import watched_columns
from caseward.monitoring.drift.watch import AGES
from caseward.monitoring.observations import Observations
from caseward.monitoring.triggers import warm_up
from caseward.process import load_process

PROCESS = load_process(Path(__file__).parents[1] / "tests" / "processes" / "steady.yaml")
HORIZON = indicator_for(PROCESS).horizon.total_seconds()
DAYS, CHANGE, DAYS_WITH_CHANGE = 730, 400, 600


def history_of(days: int, per_day: int, seed: int, slow_from: int | None) -> History:
    log = steady_log(days, per_day, seed, slow_from)
    events = log.astype(dict.fromkeys(log, "str") | {"time": "datetime64[us, UTC]"})
    return History.of(events, (FIRST_DAY + timedelta(days)).to_pydatetime(), PROCESS.complete)


def retrain(history: History, live: Model | None, chosen: np.ndarray, unseen: np.ndarray):
    """The new model, the same with its trial fit, and the cases that were held out from that."""
    held_out = unseen[-min(max(len(unseen) // 2, 30), len(chosen) // 4) :]
    trial = next_model(
        PROCESS, live, fit_cases(PROCESS, history, np.setdiff1d(chosen, held_out)), history, unseen
    )
    trial = replace(trial, tuning=trial.tuned(PROCESS, history, held_out).tuning)
    return trial.with_newest(fit_cases(PROCESS, history, chosen)), trial, held_out


def replay(history: History, days: int) -> tuple[Monitor, dict[int, Model]]:
    """The monitor after the last day, and the models by the day of their deployment."""
    monitor, models, by_start = Monitor(PROCESS, history, HORIZON), {}, np.argsort(history.started_at)
    starts, window, model, known, trained_on = history.started_at[by_start], PROCESS.update.window, None, 0, 0
    for day in range(days + 1):
        now = (FIRST_DAY + timedelta(day)).to_pydatetime()
        ripe = by_start[: np.searchsorted(starts, now.timestamp() - HORIZON)]
        if model is None:
            due = len(ripe) >= PROCESS.update.min_cases
        else:
            growing = warm_up.check(window, trained_on, timedelta(0), len(ripe) - known)
            due = monitor.wants_retraining(now, ripe[known:]) or bool(growing and growing.fired)
        if due:
            chosen = ripe[-window:]
            model, trial, held_out = retrain(history, model, chosen, ripe[known:][-5000:])
            monitor.deploy(now, model, chosen, trial, held_out)
            models[day], known, trained_on = model, len(ripe), len(chosen)
    return monitor, models


def days_since_start(times) -> np.ndarray:
    return (np.asarray(times) - FIRST_DAY.timestamp()) // DAY


def write_windows(history: History, path: Path) -> None:
    cases, columns = np.arange(len(history.case_ids)), watched_columns(PROCESS, PROCESS.features)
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
        monitor, models = replay(history, days)
        alerts = sorted(((each.opened_at - FIRST_DAY).days, each.kind) for each in monitor.incidents)
        further = [change for each in monitor.incidents for change in each.findings.get("further", ())]
        alerts += [((pd.Timestamp(each["found_at"]) - FIRST_DAY).days, "further drift") for each in further]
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
