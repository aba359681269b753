"""What is learned on held-out cases: calibration, the threshold, and a number's interval."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from caseward.models.logistic import fit_logistic, log_odds
from caseward.process.model import ModelSettings
from caseward.targets.protocol import Task

FEWEST_CASES = 10
MOST_CASES = 100
"""A cohort counts as no more cases than this, since its cases share the quirks of one period."""
SMALLEST_SHARE = 0.5
TRUST_IN_MODEL = 3.0
"""The precision of the prior that a model is calibrated already, which steadies a small sample."""


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    shift: float = 0.0
    """The intercept. With `slope`, a straight line on the log odds (Platt scaling)."""
    threshold: float = 0.5
    interval: tuple[float, float] | None = None
    """The ends of a number's interval, as multiples of the number's size plus `spread`."""
    spread: float = 1.0
    floor: float | None = None
    cohorts: int = 0
    """How many cohorts it has been learned from."""

    @classmethod
    def from_json(cls, fields: dict) -> "Calibration":
        """The inverse of `asdict`."""
        return replace(cls(**fields), interval=fields["interval"] and tuple(fields["interval"]))

    def followed_by(self, fresh: "Calibration | None") -> "Calibration":
        """A running mean. One cohort's level is often a passing thing."""
        if fresh is None:
            return self
        share = max(1 / (self.cohorts + 1), SMALLEST_SHARE)

        def mixed(old: float, new: float) -> float:
            return new if old == new else old + share * (new - old)

        fields = ("slope", "shift", "threshold", "spread")
        means: dict = {name: mixed(getattr(self, name), getattr(fresh, name)) for name in fields}
        if self.interval and fresh.interval:
            means["interval"] = tuple(map(mixed, self.interval, fresh.interval))
        return replace(fresh, cohorts=self.cohorts + 1, **means)

    def apply(self, task: Task, raw: pd.DataFrame) -> pd.DataFrame:
        """From the members' mean `value` and the name that they `predicted` to the model's answer."""
        return pd.DataFrame(self.columns(task, raw))

    def columns(self, task: Task, raw: pd.DataFrame | dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        value = np.asarray(raw["value"])
        low = high = np.full(len(value), np.nan)
        if task == "regression":
            floor = -np.inf if self.floor is None else self.floor
            if self.interval:
                low, high = np.maximum(value + np.outer(self.interval, np.abs(value) + self.spread), floor)
            predicted = value = np.maximum(value, floor)
        else:
            value = expit(self.slope * log_odds(value) + self.shift)
            predicted = value > self.threshold if task == "binary" else np.asarray(raw["predicted"], object)
        return {"value": value, "predicted": predicted, "low": low, "high": high}


def uncalibrated(settings: ModelSettings) -> Calibration:
    costs = settings.costs
    return Calibration(threshold=costs.false_alarm / (costs.false_alarm + costs.miss) if costs else 0.5)


def calibrate(
    task: Task, raw: pd.DataFrame, truth: np.ndarray, case: np.ndarray, settings: ModelSettings
) -> Calibration | None:
    """None where the cases are too few, or all of one class, to learn anything from."""
    cases, value = len(np.unique(case)), raw["value"].to_numpy()
    if cases < FEWEST_CASES:
        return None
    if task == "regression":
        spread = float(np.median(np.abs(value))) or 1.0
        low, high = np.quantile(
            (truth - value) / (np.abs(value) + spread), interval_of(settings)[::2]
        ).tolist()
        floor = 0.0 if truth.min() >= 0 else None
        return Calibration(interval=(min(low, 0), max(high, 0)), spread=spread, floor=floor)

    hits = truth == (1 if task == "binary" else raw["predicted"].to_numpy(object))
    if task == "binary" and (hits.all() or not hits.any()):
        return None
    slope, intercept = _platt(log_odds(value), hits, weight=min(cases, MOST_CASES) / len(hits))
    calibrated = expit(slope * log_odds(value) + intercept)
    return with_best_threshold(Calibration(slope, intercept), calibrated, settings)


def with_best_threshold(calibration: Calibration, value: np.ndarray, settings: ModelSettings) -> Calibration:
    threshold = uncalibrated(settings).threshold if settings.costs else _best_f1_threshold(value)
    return replace(calibration, threshold=threshold)


def interval_of(settings: ModelSettings) -> tuple[float, float, float]:
    """The share of the true values that lie under an interval's low end, its middle and its high end."""
    return (1 - settings.coverage) / 2, 0.5, (1 + settings.coverage) / 2


def _platt(odds: np.ndarray, hits: np.ndarray, weight: float) -> tuple[float, float]:
    """Weighted so that a case, not a prefix, is one observation."""
    terms, prior = np.array([odds, np.ones(len(hits))]), np.array([1.0, 0.0])
    slope, intercept = fit_logistic(terms, hits, weight, prior, TRUST_IN_MODEL * np.eye(2)).tolist()
    # A slope at or under zero would turn the ranking of cases upside down.
    return max(slope, 0.01), intercept


def _best_f1_threshold(calibrated: np.ndarray) -> float:
    """Half the best expected F1 (Lipton et al., 2014), which is steadier than the best observed cut."""
    ranked = np.sort(calibrated)[::-1]
    return float(np.max(np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())))
