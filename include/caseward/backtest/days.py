"""Production's own days on a log in memory, for several `update` blocks side by side.

Each block is a target of one process, so they share the events, the cases and any fit that they agree on.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import yaml

from caseward.backtest.results import within_noise
from caseward.cases.history import History, Prefixes, seconds, timestamps
from caseward.cases.renaming import with_old_names
from caseward.days import WEEK
from caseward.db.connection import Transaction
from caseward.engine.day import run_day
from caseward.engine.memory import MemoryStore
from caseward.engine.replay import run_times
from caseward.errors import UserError
from caseward.models.fit import fit_cases
from caseward.models.gate import is_age
from caseward.models.metrics import losses, metrics
from caseward.models.model import Member, Model
from caseward.models.predictions import SCORINGS, read_predictions
from caseward.models.registry import LINES, VERSIONS, Line
from caseward.models.strategies import by_cost
from caseward.monitoring.situation import LATEST_CASES
from caseward.monitoring.store import CHECKS, INCIDENTS
from caseward.process import Process
from caseward.process.alerts import Alerts
from caseward.process.process import Retention, Target
from caseward.process.spans import LONGEST
from caseward.process.update import format_window
from caseward.retraining.simpler_model import smaller
from caseward.targets import indicator_for, indicator_on
from caseward.targets.along_cases import at_age
from caseward.targets.protocol import Task

USUAL_RUNS = 20
MOST_BASELINES = 10
POLICIES: dict[str, dict[str, Any]] = {
    "every 30d": {"periodic": {"every": "30d"}},
    "every 90d": {"periodic": {"every": "90d"}},
    "every 365d": {"periodic": {"every": "365d"}},
    "accuracy": {"accuracy": {}},
    "drift": {"drift": {}},
    "accuracy or drift": {"accuracy": {}, "drift": {}},
}


def usual_pace(events: pd.DataFrame) -> tuple[timedelta, datetime]:
    """A span between runs, and the last run: where a log ends in a trickle, that is left out."""
    first, last = events["time"].quantile([0, 0.99]).dt.to_pydatetime()
    days = max((last - first).days // USUAL_RUNS, 1)
    return timedelta(days + (days % WEEK == 0)), last  # Not always on one weekday.


def runs_of(events: pd.DataFrame, every: timedelta | None) -> list[datetime]:
    """The times at which `replay` would run."""
    now, times = datetime.now(UTC), events["time"]
    every, end = (every, times[times <= now].max().to_pydatetime()) if every else usual_pace(events)
    return run_times(times.min().to_pydatetime(), end, every, now)


def other_windows(process: Process, cases: int) -> dict[str, Process]:
    """A third of what the window holds of this log, and three times as much."""
    window = process.update.window
    if isinstance(window, int):
        sizes = [int(float(f"{min(window, cases) * factor:.1g}")) for factor in (1 / 3, 3)]
        windows: list = [
            size for size in sizes if process.update.min_cases <= size and min(size, window) < cases
        ]
    else:
        windows = [timedelta(max(window.days // 3, 1)), min(3 * window, LONGEST)]
    return {str(format_window(each)): process.updated_by(window=each) for each in windows}


class Days:
    def __init__(self, process: Process, events: pd.DataFrame, variants: Mapping[str, Process]) -> None:
        self.events, self.store = events, MemoryStore(process.name, events)
        self._names = {name: f"variant_{number}" for number, name in enumerate(variants)}
        targets = {
            self._names[name]: Target.model_construct(
                **{key: getattr(each, key) for key in Target.model_fields}
            )
            for name, each in variants.items()
        }
        # Nobody reads a digest here, and every prediction is needed in the end.
        settings = {"complete": process.live_completion, "alerts": Alerts(), "retention": Retention()}
        self.process = process.model_copy(update=settings | {"targets": targets}).with_target(
            next(iter(targets))
        )

    def run(self, times: Iterable[datetime]) -> None:
        for time in times:
            run_day(self.store, self.process, time)

    def view(self, name: str) -> Transaction:
        with self.store.reading(self.process.name, self._names[name]) as tx:
            return tx

    def predictions(self, name: str) -> pd.DataFrame:
        """A row per run and open case. After a deployment, the new version has the last word."""
        tx = self.view(name)
        scorings = {each.as_of: each for each in reversed(tx.find(SCORINGS))}.values()
        made = read_predictions(tx, self.task, scoring_id=[each.id for each in scorings])
        return made.assign(
            as_of=timestamps(
                made["scoring_id"].map({each.id: each.as_of.timestamp() for each in scorings}).to_numpy(float)
            ),
            model=made["scoring_id"].map({each.id: each.version for each in scorings}),
        ).drop(columns="scoring_id")

    def summary(self, name: str) -> dict[str, Any]:
        """Skill is the share of the age baseline's loss that is saved."""
        tx, truth, made = self.view(name), self._judged["truth"].to_numpy(), self._answers(name)
        ours, baseline = (losses(self.task, truth, each).sum() for each in (made, self._judged))
        versions = tx.find(VERSIONS)
        return (
            {"f1": None, "auc": None}
            | metrics(self.task, truth, made)
            | {
                "skill": float(1 - ours / baseline) if baseline else None,
                "retrainings": max(len(versions) - 1, 0),
                "training_cases": sum(each.cases for each in versions),
                "alerts": len(tx.find(INCIDENTS, target_id=tx.target.id)),
            }
        )

    def losses_by_run(self, name: str) -> pd.Series:
        loss = losses(self.task, self._judged["truth"].to_numpy(), self._answers(name))
        return pd.Series(loss).groupby(self._judged["as_of"].array).sum()

    @cached_property
    def task(self) -> Task:
        return indicator_for(self.process).task

    def _answers(self, name: str) -> pd.DataFrame:
        """While a variant has no model yet, the baseline answers for it."""
        made = self._judged[["case_id", "as_of"]].merge(self.predictions(name), how="left")
        return made.where(made["value"].notna(), self._judged)

    @cached_property
    def _judged(self) -> pd.DataFrame:
        """The undecided cases of each run, if mature in the end: `truth`, and the baseline's answer."""
        process, tx = self.process, self.view(next(iter(self._names)))
        asked = pd.concat(map(self.predictions, self._names)).drop_duplicates(["case_id", "as_of"])
        known = sorted(
            (each.as_of, name, each) for name in self._names for each in self.view(name).find(LINES)
        )
        if not known:
            reason = next((check.verdicts[0].summary for check in tx.find(CHECKS, 1)), "the log is too short")
            raise UserError(f"no model came about, so there is nothing to compare: {reason}")
        latest = self.view(known[-1][1]).find(VERSIONS, 1)[0]
        history = History.of(with_old_names(process, self.events), tx.clock, process.complete, tx.state.feed)
        cases = history.case_ids.get_indexer(asked["case_id"])
        ages = seconds(asked["as_of"]) - history.started_at[cases]
        asked = asked.assign(row=at_age(history, cases, np.maximum(ages, 0)).rows)
        mature = history.started_at[cases] <= (tx.watermark - latest.horizon).timestamp()
        asked = asked[mature & (ages >= 0) & ~asked["certain"].to_numpy(bool)].sort_values(
            ["as_of", "case_id"]
        )
        prefixes = Prefixes(asked["row"].to_numpy(), seconds(asked["as_of"]))
        labels = indicator_on(history, process).labels(history, prefixes)
        kept = pd.notna(labels.value) & ~labels.certain
        answers = _age_baseline(process, history, prefixes[kept], [each for *_, each in known])
        ids = asked[["case_id", "as_of"]][kept].reset_index(drop=True)
        return answers.join(ids).assign(truth=labels.value[kept])


def _age_baseline(
    process: Process, history: History, prefixes: Prefixes, versions: list[Line]
) -> pd.DataFrame:
    """From the latest cases that production could have learned from. `prefixes` ascend in time."""
    versions = versions[:: -(-len(versions) // MOST_BASELINES)]
    serving = np.searchsorted([each.as_of.timestamp() for each in versions], prefixes.at, "right") - 1
    by_start, answers = np.argsort(history.started_at), []
    for number, version in enumerate(versions):
        known = by_start[history.started_at[by_start] <= version.newest_case_at.timestamp()][-LATEST_CASES:]
        model = Model((Member(fit_cases(smaller(process), history, known, is_age)),))
        answers.append(model.predict(process, history, prefixes[serving == number]))
    return pd.concat(answers, ignore_index=True)


def recommend_update(
    days: Days, process: Process, groups: Mapping[str, Mapping[str, Process]]
) -> dict[str, Any]:
    """The cheapest strategy within noise of the best. Window and triggers change only for a clear gain."""
    costs = {name: -days.losses_by_run(name) for name in by_cost(groups["strategies"])}
    close = within_noise(pd.DataFrame(costs))
    update = {"strategy": close[0]}
    reasons = [f"{', '.join(close)} did best; {close[0]} is the cheapest of those."]
    for group, key in (("windows", "window"), ("policies", "triggers")):
        if groups[group]:
            names = [process.update.strategy, *groups[group]]
            best = within_noise(pd.DataFrame({name: -days.losses_by_run(name) for name in names}))[0]
            chosen = groups[group].get(best, process).update
            update |= chosen.model_dump(mode="json", include={key}, exclude_none=True)
            reasons.append(
                f"Of the {group}, {best if best in groups[group] else 'none'} beat the process file's."
            )
    settings = yaml.safe_dump({"update": update}, sort_keys=False, default_flow_style=None).strip()
    return {"strategy": close[0], "within_noise": close, "reason": " ".join(reasons), "settings": settings}


def days_predictions(days: Days, strategies: Iterable[str]) -> pd.DataFrame:
    made = pd.concat(days.predictions(name).assign(strategy=name) for name in strategies)
    made = made.rename(columns={"case_id": "case", "value": "probability"})
    if days.task == "regression":
        made["probability"] = np.nan
    first = ["strategy", "case", "as_of", "probability"]
    return made[first + list(made.columns.drop(first))].reset_index(drop=True)
