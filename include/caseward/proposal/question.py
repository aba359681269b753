"""When a case is over, and a yes/no question worth asking about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.process import Process
from caseward.process.predict import IDLE_WHEN_UNSAID
from caseward.process.spans import parse_span
from caseward.proposal.words import mentions
from caseward.targets import indicator_for

ROUND_SPANS = (  # noqa: SIM905
    "1s 10s 30s 1m 2m 5m 10m 15m 20m 30m 45m 1h 90m 2h 3h 4h 6h 8h 12h 18h 1d 2d 3d 4d 5d 7d 10d 14d 21d "
    "30d 35d 40d 45d 50d 60d 75d 90d 120d 150d 180d 270d 365d 450d 540d 730d 1095d 1825d"
).split()
SECONDS = np.array([parse_span(span).total_seconds() for span in ROUND_SPANS])
REFUSALS = (
    "declined decline rejected reject denied deny refused refuse cancelled canceled cancel withdrawn "
    "withdraw lost abgelehnt storniert afgewezen rechazado rechazada refusé refusée"
)
GRANTS = (
    "approved approve accepted accept granted grant activated won paid disbursed "
    "genehmigt bewilligt goedgekeurd aprobado aprobada approuvé accordé"
)
BEST_SHARE = 1 / 3
USEFUL_SHARES = (0.15, 0.65)


@dataclass(frozen=True)
class Question:
    predict: dict[str, Any]
    description: str
    outcomes: np.ndarray
    """Per case 1, 0, or NaN while it is undecided."""

    @property
    def share(self) -> float:
        decided = self.outcomes[~np.isnan(self.outcomes)]
        return float(decided.mean()) if len(decided) else 0.0

    @property
    def is_useful(self) -> bool:
        return USEFUL_SHARES[0] <= self.share <= USEFUL_SHARES[1]


def propose_completion(history: History) -> dict[str, Any]:
    """The activities that usually end the cases they occur in, and an idle time for other cases."""
    codes, activities = history.codes("activity")
    endings = np.bincount(codes[history.last_row], minlength=len(activities))
    ends = (endings >= 0.5 * _cases_with_each_activity(history)) & (endings >= 0.005 * endings.sum())
    ends &= endings > np.bincount(codes[history.first_row], minlength=len(activities))
    complete: dict[str, Any] = {}
    # Where end activities explain few endings, the deadline of every other case would pass in silence.
    if endings[ends].sum() / endings.sum() >= 0.6:
        complete["activities"] = [activities[code] for code in np.argsort(-endings) if ends[code]]
    if decisions := _decisions(history):
        others = [name for name in complete.get("activities", []) if name not in decisions]
        is_undecided = ~np.logical_or.reduceat(history.is_activity(decisions), history.first_row)
        ending_those = np.bincount(codes[history.last_row[is_undecided]], minlength=len(activities))
        # An activity that only follows decisions is no way to end.
        others = [
            name
            for name in others
            if 2 * ending_those[activities.get_loc(name)] > endings[activities.get_loc(name)]
        ]
        complete = ({"activities": others} if others else {}) | {"once": decisions}
    pauses = np.where(history.position > 0, np.diff(history.times, prepend=0), 0)
    long_pause = np.quantile(np.maximum.reduceat(pauses, history.first_row), 0.95)
    # A case that was still under way when the log was exported is not one that fades out.
    has_ended = np.logical_or.reduceat(history.is_activity(decisions), history.first_row)
    has_ended |= history.is_activity(complete.get("activities", []))[history.last_row]
    fades = ~has_ended & (history.now - history.times[history.last_row] > long_pause)
    if not complete or fades.mean() > 0.02:
        idle = max(long_pause, 86_400)
    else:
        # Even a few abandoned cases would pile up, and be scored every day for ever.
        longest = np.max(history.times[history.last_row] - history.started_at)
        idle = max(longest, IDLE_WHEN_UNSAID.total_seconds())
    return complete | {"idle": ROUND_SPANS[min(np.searchsorted(SECONDS, idle), len(SECONDS) - 1)]}


def _decisions(history: History) -> list[str]:
    """Outcomes that exclude each other and settle most cases, if work often goes on after them."""
    codes, activities = history.codes("activity")
    named = [code for code, name in enumerate(activities) if mentions(name, f"{REFUSALS} {GRANTS}")]
    decided, followed = np.zeros(len(history.case_ids), bool), 0
    chosen: list[str] = []
    # Refusals first: an acceptance after which cases are still refused is only a step.
    for code in sorted(
        named, key=lambda code: (not mentions(activities[code], REFUSALS), -np.sum(codes == code))
    ):
        rows = np.flatnonzero(codes == code)
        cases, first = np.unique(history.case_of_row[rows], return_index=True)
        is_final = history.position[rows[first]] >= (history.lengths[cases] - 1) / 3
        if decided[cases].mean() <= 0.02 and is_final.mean() > 0.8 and len(rows) <= 1.05 * len(cases):
            decided[cases], chosen = True, [*chosen, activities[code]]
            followed += np.sum(rows[first] < history.last_row[cases])
    return chosen if len(chosen) > 1 and decided.mean() >= 0.6 and followed >= 0.1 * decided.sum() else []


def propose_question(history: History, settings: dict[str, Any]) -> Question:
    """A round deadline that about a third of the cases miss or, failing that, an optional activity."""

    def best_of(candidates: list[dict[str, Any]]) -> Question:
        questions = []
        for predict in candidates:
            indicator = indicator_for(Process.model_validate(settings | {"predict": predict}))
            questions.append(Question(predict, indicator.describe(), indicator.outcomes(history).value))
        return min(questions, key=lambda question: abs(question.share - BEST_SHARE))

    durations = history.times[history.last_row] - history.started_at
    places = np.searchsorted(SECONDS, np.quantile(durations, [0.3, 0.5, 0.6, 0.7, 0.8, 0.9]))
    spans = [ROUND_SPANS[place] for place in np.unique(np.clip([places - 1, places], 0, len(SECONDS) - 1))]
    deadline = best_of([{"duration": {"over": span}} for span in spans])
    if deadline.is_useful:
        return deadline
    codes, activities = history.codes("activity")
    shares = _cases_with_each_activity(history) / len(history.case_ids)
    # An activity that mostly opens its cases leaves nothing to predict.
    opens = np.bincount(codes[history.first_row], minlength=len(shares)) / len(durations) > shares / 2
    nearest = [code for code in np.argsort(np.abs(shares - BEST_SHARE)) if not opens[code]][:3]
    activity = best_of([{"activity": [activities[code]]} for code in nearest]) if nearest else deadline
    return activity if activity.is_useful else deadline


def _cases_with_each_activity(history: History) -> np.ndarray:
    codes, activities = history.codes("activity")
    pairs = pd.unique(history.case_of_row * len(activities) + codes)
    return np.bincount(pairs % len(activities), minlength=len(activities))
