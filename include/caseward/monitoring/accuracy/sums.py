"""Each measure is a ratio of two sums over predictions, so cohorts add up.

A case's predictions err together. They are summed first, and the case is the unit of the interval.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.models.features.column import column_of
from caseward.models.metrics import losses
from caseward.models.model import Model
from caseward.monitoring.accuracy import EVERYONE
from caseward.process import Process
from caseward.targets import indicator_on
from caseward.targets.aggregate import mean_and_spread
from caseward.targets.along_cases import at_ages, phases
from caseward.targets.protocol import Task

SUMS = ("cases", "numerator", "denominator", "nn", "nd", "dd")
"""Over cases. The last three are of the products of a case's numerator and denominator."""
MEASURES = ("loss", "score", "estimate", "baseline_loss", "baseline_score", "skill")
RECORD = np.dtype([(measure, [(name, "<f8") for name in SUMS]) for measure in MEASURES])
SHAPE = (len(MEASURES), len(SUMS))
"""The same as a plain array, in which form they are added up and stored."""
MOST_VALUES = 20
LOOKS_PER_CASE = 12
Z_95 = 1.96
LONGEST_WAIT = 1.5
"""In a case's ages. Of the very oldest cases a model knows too little for its mean to be believed."""
Terms = tuple[np.ndarray, np.ndarray]
"""Per prediction, what it adds to a numerator and to a denominator."""


def padded(sums: np.ndarray) -> np.ndarray:
    """Sums that an earlier release stored lack the last measures."""
    lacking = len(MEASURES) - sums.shape[-2]
    return np.pad(sums, [(0, 0)] * (sums.ndim - 2) + [(0, lacking), (0, 0)]) if lacking else sums


def named(sums: np.ndarray) -> np.recarray:
    """Arrays of `SHAPE` as a record each, such as a day's: `daily.loss.cases`."""
    return np.ascontiguousarray(padded(sums), "<f8").reshape(-1).view(RECORD).view(np.recarray)


class Figure(NamedTuple):
    value: float
    error: float
    """The standard error of a ratio, by the delta method."""
    cases: int

    @classmethod
    def of(cls, sums: np.ndarray) -> "Figure | None":
        """From one measure's records, taken together. None where it is undefined."""
        cases, numerator, denominator, nn, nd, dd = (float(sums[name].sum()) for name in SUMS)
        if cases < 2 or not denominator:
            return None
        ratio = numerator / denominator
        spread = max(nn - 2 * ratio * nd + ratio**2 * dd, 0) * cases / (cases - 1)
        return cls(ratio, spread**0.5 / denominator, int(cases))


def interval(task: Task, sums: np.ndarray) -> tuple[float, float]:
    """Of a score that is defined. A share gets Wilson's, which has a width even at 0 and at 1."""
    value, error, _ = Figure.of(sums) or (0, 0, 0)
    if task == "regression":
        return max(value - Z_95 * error, 0), value + Z_95 * error
    # So many independent trials would say as much. Where no case differs from another, Kish's count stands.
    trials = sums["denominator"].sum() ** 2 / sums["dd"].sum()
    if 0 < value < 1 and error > 1e-6:
        trials = value * (1 - value) / error**2
    centre = value + Z_95**2 / (2 * trials)
    margin = Z_95 * np.sqrt(value * (1 - value) / trials + (Z_95 / (2 * trials)) ** 2)
    low, high = np.clip((centre + np.array([-margin, margin])) / (1 + Z_95**2 / trials), 0, 1).tolist()
    return min(low, value), max(high, value)


def estimate(task: Task, predictions: pd.DataFrame) -> float | None:
    """The score to expect if the probabilities are calibrated. A number has none."""
    numerator, denominator = (terms.sum() for terms in _estimate_terms(task, predictions))
    return float(numerator / denominator) if denominator else None


def if_open(process: Process, history: History, prefixes: Prefixes, latest: pd.DataFrame) -> np.ndarray:
    """Per prefix, the days left if its case ends as is now expected. `latest` has a row for each case.

    The slowest cases are still open when they are judged, and their errors are the largest.
    """
    left, _ = mean_and_spread(latest, process.model.coverage)
    left = np.minimum(np.nan_to_num(left), LONGEST_WAIT * (history.now - history.started_at) / DAY)
    return left[history.case_of_row[prefixes.rows]] + (history.now - prefixes.at) / DAY


def truth_of(
    process: Process, history: History, prefixes: Prefixes, predictions: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """With whether each counts: it was open then, and is settled now or has an `if_open`."""
    labels = indicator_on(history, process).labels(history, prefixes)
    truth = labels.value
    if "if_open" in predictions:
        truth = np.where(np.isnan(truth), predictions["if_open"], truth)
    return truth, pd.notna(truth) & ~labels.certain


def case_sums(
    process: Process, history: History, prefixes: Prefixes, predictions: pd.DataFrame
) -> np.ndarray:
    """Per case of the history, its sums."""
    indicator = indicator_on(history, process)
    task, (truth, counted) = indicator.task, truth_of(process, history, prefixes, predictions)
    truth, made = truth[counted], predictions[counted]
    measures = [*_terms(task, truth, made), _estimate_terms(task, made), *_baseline_terms(task, truth, made)]

    owners, size = history.case_of_row[prefixes.rows[counted]], len(history.case_ids)
    judged, sums = np.bincount(owners, minlength=size) > 0, []
    for terms in measures:
        n, d = (np.bincount(owners, term, size) for term in terms)
        sums.append([judged, n, d, n * n, n * d, d * d])
    return np.array(sums, float).transpose(2, 0, 1)


def even_looks(history: History, horizon: float) -> Prefixes:
    """Each case at even steps of the horizon while it is open, as runs come upon it."""
    cases = np.arange(len(history.case_ids))
    ages = (np.arange(LOOKS_PER_CASE) + phases(history, cases)) * horizon / LOOKS_PER_CASE
    return at_ages(history, cases, ages)


def trial_sums(process: Process, model: Model, history: History, horizon: float) -> dict[str, np.ndarray]:
    """Per subgroup, the model's quality on cases that it never saw."""
    prefixes = even_looks(history, horizon)
    made = model.predict(process, history, prefixes)
    if model.task == "regression":
        present = history.at_present(np.arange(len(history.case_ids)))
        made["if_open"] = if_open(process, history, prefixes, model.predict(process, history, present))
    sums = case_sums(process, history, prefixes, made)
    return {name: sums[inside].sum(axis=0) for name, inside in subgroups(process, history).items()}


def subgroups(process: Process, history: History, others: Iterable[str] = ()) -> dict[str, np.ndarray]:
    """Per name, such as `channel = web`, which cases are in it."""
    groups = {EVERYONE: np.ones(len(history.case_ids), bool)}
    for name in dict.fromkeys([*process.monitoring.subgroups, *others]):
        column = column_of(history, process.columns.in_frame(name))
        codes, values = column.codes[history.first_row], [*column.values, "(missing)"]
        for code in pd.Series(codes).value_counts().index[:MOST_VALUES]:
            groups[f"{name} = {values[code][:100]}"] = codes == code
    return groups


def _terms(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> tuple[Terms, Terms]:
    """Those of the loss, and those of the score."""
    loss, ones = losses(task, truth, predictions), np.ones(len(truth))
    if task == "binary":
        said = predictions["predicted"].to_numpy(float)
        return (loss, ones), (2 * truth * said, truth + said)
    return (loss, ones), (loss if task == "regression" else 1 - loss, ones)


def _baseline_terms(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> list[Terms]:
    """Of predictions that have a baseline. Always saying yes needs none."""
    value = np.broadcast_to(predictions.get("baseline", np.nan), len(truth)).astype(float)
    known = ~np.isnan(value)
    plain = pd.DataFrame({"value": np.nan_to_num(value), "predicted": True})
    (loss, _), score = _terms(task, truth, plain)
    saved = (loss - losses(task, truth, predictions)) * known
    return [
        (loss * known, known),
        score if task == "binary" else (loss * known, known),
        (saved, loss * known),
    ]


def _estimate_terms(task: Task, predictions: pd.DataFrame) -> Terms:
    chance = predictions["value"].to_numpy(float)
    if task == "binary":
        said = predictions["predicted"].to_numpy(float)
        return 2 * chance * said, chance + said
    return chance, np.full(len(chance), float(task == "multiclass"))
