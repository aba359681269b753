"""What the latest stored predictions were worth to those who act on them. It is worked out when asked for."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.cases.store import latest_cases, outside
from caseward.days import DAY, FEWEST_CASES, LONGEST_WINDOW
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models import registry
from caseward.models.features import needed_columns
from caseward.models.features.column import column_of
from caseward.models.metrics import HEADLINE, with_baseline
from caseward.models.wording import SCORE_NAMES, WORTH_HAVING, against_baseline, of_versions
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.judged import said_of
from caseward.monitoring.accuracy.sums import subgroups, truth_of
from caseward.process import Process
from caseward.targets import indicator_on
from caseward.targets.protocol import Task

MOST_CASES = 3_000
FEW_VALUES = 6
"""A feature with no more values than this divides the cases into subgroups, without being asked to."""
TOP_SHARE = 0.1
COIN_TOSS = 0.55
"""An AUC under this ranks no better than chance."""
MOST_NAMED = 5


@dataclass(frozen=True)
class Review:
    task: Task
    versions: list[int]
    scores: dict[str, float]
    subgroups: dict[str, dict[str, float]]

    def in_words(self) -> list[str]:
        scores, task, lines = self.scores, self.task, []
        if HEADLINE[task] in scores:
            lines.append(
                f"on the latest {scores['cases']:,} mature cases, under {of_versions(self.versions)}: "
                f"{SCORE_NAMES[task]} {scores[HEADLINE[task]]:.2f}{against_baseline(task, scores)}"
            )
        if "coverage" in scores:
            lines.append(f"the intervals held {scores['coverage']:.0%} of the true values")
        if "top_precision" in scores:
            lines.append(
                f"of each run's riskiest {TOP_SHARE:.0%}, {scores['top_precision']:.0%} came true, "
                f"against {scores['base_rate']:.0%} of all"
            )
        if "warning_days" in scores:
            lines.append(
                f"{scores['warned']:.0%} of the cases that came true had a warning, "
                f"a median of {scores['warning_days']:.1f} days before"
            )
        weak = [_weakness(name, each) for name, each in self.subgroups.items()]
        if named := list(filter(None, weak))[:MOST_NAMED]:
            lines.append(f"the model adds nothing where {', '.join(named)}")
        return lines


def review(tx: Transaction, process: Process) -> Review | None:
    """None until some cases that were predicted are mature."""
    live = registry.live_version(tx)
    if live is None or tx.target.labelling != process.labelling:
        return None
    stop = tx.watermark - live.horizon
    # A case that was under way before the first model was predicted only late in its life.
    start = max(stop - timedelta(LONGEST_WINDOW), registry.deployments(tx)[-1].as_of)
    cases = latest_cases(tx, MOST_CASES, "case_id", "started_at", started_at=Between(start, stop))
    if (cases := outside(cases, tx.state.feed.unmonitored)).empty:
        return None
    said = said_of(tx, process, live, cases["case_id"].tolist(), Between(cases["started_at"].min()))
    history, indicator = said.history, indicator_on(said.history, process)
    truth, counted = truth_of(process, history, said.prefixes, said.made)
    owners = history.case_of_row[said.prefixes.rows]
    ahead = (indicator.outcomes(history).decided_at[owners] - said.prefixes.at) / DAY
    made = said.made.assign(truth=truth, case=owners, ahead=ahead)
    if (made := made[counted]).empty:
        return None

    def scores_of(rows: pd.DataFrame) -> dict[str, float]:
        return with_baseline(indicator.task, rows["truth"].to_numpy(), rows) | {
            "cases": rows["case"].nunique()
        }

    groups = subgroups(process, history, _with_few_values(process, history))
    parts = {name: made[inside[made["case"]]] for name, inside in sorted(groups.items()) if name != EVERYONE}
    return Review(
        indicator.task,
        sorted(made["version"].unique().tolist()),
        scores_of(made) | (_of_warnings(made) if indicator.task == "binary" else {}),
        {name: scores_of(rows) for name, rows in parts.items() if rows["case"].nunique() >= FEWEST_CASES},
    )


def _of_warnings(made: pd.DataFrame) -> dict[str, float]:
    by_run = made.groupby("scoring_id")["value"]
    top = made[by_run.rank(method="first", ascending=False) <= np.ceil(TOP_SHARE * by_run.transform("size"))]
    found = {"top_precision": float(top["truth"].mean()), "base_rate": float(made["truth"].mean())}
    came_true = made[made["truth"] == 1]
    first = came_true[came_true["predicted"].astype(bool)].groupby("case")["ahead"].max()
    if first.empty:
        return found
    return found | {"warned": len(first) / came_true["case"].nunique(), "warning_days": float(first.median())}


def _with_few_values(process: Process, history: History) -> list[str]:
    def count(name: str) -> int:
        return len(np.unique(column_of(history, process.columns.in_frame(name)).codes[history.first_row]))

    return [name for name in needed_columns(process) if 1 < count(name) <= FEW_VALUES]


def _weakness(name: str, scores: dict[str, float]) -> str | None:
    if scores.get("auc", 1) < COIN_TOSS:
        return f"{name} (AUC {scores['auc']:.2f})"
    return name if "auc" not in scores and scores.get("saved", 1) < WORTH_HAVING else None
