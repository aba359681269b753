"""Trials for scenario identification on public logs, with injected events.

Each log becomes a table with a row per case: counts, waits, categories and attributes, with their own
tails, gaps and correlations, and the case's id. An event changes one to three columns of the window.
Six events are described, by an expert who is 10% off. Half of the windows come from one of those; the
others from an undescribed event, from a look-alike with one change swapped, or from no event.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import rustxes

ATTRIBUTES = {
    "Sepsis": ["Age", "CRP", "Leucocytes", "Diagnose"],
    "helpdesk": ["org:resource", "product", "seriousness_2"],
    "incident_event_log": ["sys_mod_count", "reassignment_count", "priority", "category"],
    "BPIC15_1": ["case:SUMleges", "case:parts", "org:resource"],
    "receipt": ["case:channel", "org:resource"],
    "Road_Traffic_Fine_Management_Process": ["amount", "expense", "points", "vehicleClass"],
}
WINDOW_ROWS, MOST_TRAINING_ROWS = (30, 100, 300, 3000), 5000
EARLY = ["Monday", "Tuesday"]
DESCRIBED, ERROR = 6, 0.1
CAUSES = ("described", "described", "described", "undescribed", "look-alike", "none")


def cases_of(log: str) -> pd.DataFrame:
    """A row per case, oldest first."""
    events = _events_of(log).sort_values("time", kind="stable")
    cases = events.groupby("case", sort=False)
    events["wait"] = cases["time"].diff() / pd.Timedelta(days=1)
    table = cases[ATTRIBUTES[log]].last()
    table["events"], table["duration"] = cases.size(), cases["wait"].sum()
    table["weekday"] = cases["time"].first().dt.day_name()
    for activity in events["activity"].value_counts().index[:6]:
        waits = events[events["activity"] == activity].groupby("case")["wait"]
        table[f"count of {activity}"] = waits.size().reindex(table.index, fill_value=0)
        table[f"wait before {activity}"] = waits.mean()
    return table.reset_index()


def _events_of(log: str) -> pd.DataFrame:
    folder = Path(os.environ["CASEWARD_LOGS"]) / "real"
    if log == "incident_event_log":
        rows = pd.read_csv(folder / f"{log}.zip", na_values="?", low_memory=False)
        time = pd.to_datetime(rows["sys_updated_at"], format="%d/%m/%Y %H:%M")
        return rows.assign(case=rows["number"], activity=rows["incident_state"], time=time)
    names = {"case:concept:name": "case", "concept:name": "activity", "time:timestamp": "time"}
    rows = rustxes.import_xes(str(folder / f"{log}.xes.gz"))[0]
    return rows.select(*names, *ATTRIBUTES[log]).to_pandas().rename(columns=names)


@dataclass(frozen=True)
class Change:
    """`scale`, `delay` (a constant is added), `count`, `weekdays` (only those are scaled) or `share`."""

    kind: str
    column: str
    size: float
    value: str | None = None

    def apply(self, rng: np.random.Generator, table: pd.DataFrame) -> None:
        old = table[self.column]
        if self.kind == "share":
            table[self.column] = old.mask(rng.random(len(old)) < self.size, self.value)
        elif self.kind == "count":
            whole, part = divmod(self.size, 1)
            table[self.column] = old * int(whole) + rng.binomial(old.astype(int), part)
        elif self.kind == "delay":
            table[self.column] = old + self.size
        else:
            chosen = table["weekday"].isin(EARLY) | (self.kind == "scale")
            table[self.column] = old * np.where(chosen, self.size, 1)
        # Totals move with their parts, though no expert says so.
        for prefix, total in (("wait", "duration"), ("count", "events")):
            if self.column.startswith(prefix):
                table[total] = (table[total] + (table[self.column] - old).fillna(0)).clip(lower=0)

    def estimate(self, rng: np.random.Generator, training: pd.DataFrame) -> dict:
        column, error = training[self.column], 1 + rng.choice([-ERROR, ERROR])
        if self.kind == "share":
            before = (column.isna() if self.value is None else column == self.value).mean()
            share = min(1, (before + (1 - before) * self.size) * error)
            return {"feature": self.column, "share": {"value": self.value, "location": share, "spread": 0.1}}
        factor = 1 + self.size / column.mean() if self.kind == "delay" else self.size
        mean = {"location": factor * error, "spread": 0.15 * factor, "relative": True}
        where = {"weekday": EARLY} if self.kind == "weekdays" else {}
        return {"feature": self.column, "where": where, "mean": mean}


def _change(rng: np.random.Generator, values: pd.Series) -> Change:
    name = str(values.name)
    if values.dtype.kind not in "if":
        shares = values.value_counts(normalize=True)
        return Change("share", name, rng.uniform(0.3, 0.6), rng.choice(shares[shares < 0.5].index[:3]))
    factor = rng.uniform(1.5, 3) ** rng.choice([-1, 1])
    if name.startswith("count") or name == "events":
        return Change("count", name, factor)
    kind = rng.choice(["scale", "delay", "weekdays", "share"], p=[0.6, 0.15, 0.15, 0.1])
    sizes = {"delay": values.mean() * rng.uniform(0.5, 2), "share": rng.uniform(0.3, 0.6)}
    return Change(kind, name, sizes.get(kind, factor))


@dataclass(frozen=True)
class LogTrial:
    drawn: str
    cause: str
    training: pd.DataFrame
    window: pd.DataFrame
    scenarios: list[dict]
    truth: str | None


def log_trials(cases: pd.DataFrame, seed: int, per_cell: int = 24) -> Iterator[LogTrial]:
    """Rows are drawn at `random`, or the window is the `period` that follows the training data."""
    rng = np.random.default_rng(seed)
    usable = [name for name in cases if cases[name].nunique() > 1 and cases[name].notna().mean() > 0.4]
    columns = [name for name in usable if name not in ("case", "weekday")]
    old = min(MOST_TRAINING_ROWS, len(cases) // 2)
    sizes = [rows for rows in WINDOW_ROWS if 3 * rows < len(cases)]
    for drawn, rows, turn in product(("random", "period"), sizes, range(per_cell)):
        order = rng.permutation(len(cases)) if drawn == "random" else np.arange(len(cases))
        order = order[rng.integers(len(cases) - old - rows) :]
        training, window = cases.iloc[order[:old]], cases.iloc[order[old : old + rows]].copy()
        described, undescribed, look_alike = _events(rng, cases, columns)
        cause = CAUSES[turn % len(CAUSES)]
        happening = {"described": described[0], "undescribed": undescribed, "look-alike": look_alike}
        for change in happening.get(cause, []):
            change.apply(rng, window)
        scenarios = [
            {
                "name": f"event_{number}",
                "description": "An injected event.",
                "estimates": [change.estimate(rng, training) for change in described[number]],
            }
            for number in rng.permutation(DESCRIBED)
        ]
        yield LogTrial(drawn, cause, training, window, scenarios, "event_0" if cause == "described" else None)


def _events(rng: np.random.Generator, cases: pd.DataFrame, columns: list[str]) -> tuple[list, list, list]:
    """The described events, another, and a look-alike of the first. No two change the same set of columns."""
    while True:
        sizes = rng.choice([1, 2, 3], DESCRIBED + 1, p=[0.2, 0.4, 0.4])
        picks = [rng.choice(columns, size, replace=False).tolist() for size in sizes]
        other = rng.choice([name for name in columns if name not in picks[0]])
        if len({frozenset(pick) for pick in [*picks, [*picks[0][1:], other]]}) == DESCRIBED + 2:
            *described, undescribed = [[_change(rng, cases[name]) for name in pick] for pick in picks]
            return described, undescribed, [*described[0][1:], _change(rng, cases[other])]
