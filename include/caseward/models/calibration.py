"""What is learned on held-out cases: calibration, the threshold, and a number's interval."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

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
    """With `slope`, a straight line on the log odds (Platt scaling)."""
    threshold: float = 0.5
    interval: tuple[float, float] | None = None
    """The ends of a number's interval, as multiples of the number's size plus `spread`."""
    spread: float = 1.0
    floor: float | None = None
    cohorts: int = 0
    """How many cohorts it has been learned from."""

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    @classmethod
    def from_json(cls, stored: str | dict) -> "Calibration":
        """From `to_json`'s text, or from that text parsed."""
        fields = json.loads(stored) if isinstance(stored, str) else stored
        return cls(**fields | {"interval": fields["interval"] and tuple(fields["interval"])})

    def followed_by(self, fresh: "Calibration | None") -> "Calibration":
        """A running mean. One cohort's level is often a passing thing."""
        if fresh is None:
            return self
        share = max(1 / (self.cohorts + 1), SMALLEST_SHARE)

        def mixed(old: float, new: float) -> float:
            return new if old == new else old + share * (new - old)

        old_ends = self.interval or fresh.interval
        return Calibration(
            mixed(self.slope, fresh.slope),
            mixed(self.shift, fresh.shift),
            mixed(self.threshold, fresh.threshold),
            fresh.interval
            and old_ends
            and (mixed(old_ends[0], fresh.interval[0]), mixed(old_ends[1], fresh.interval[1])),
            mixed(self.spread, fresh.spread),
            fresh.floor,
            self.cohorts + 1,
        )

    def apply(self, task: Task, raw: pd.DataFrame) -> pd.DataFrame:
        """From the members' mean `value` and the name that they `predicted` to the model's answer."""
        value = raw["value"].to_numpy()
        low = high = np.full(len(value), np.nan)
        if task == "regression":
            floor = -np.inf if self.floor is None else self.floor
            if self.interval:
                low, high = (
                    np.maximum(value + end * (np.abs(value) + self.spread), floor) for end in self.interval
                )
            predicted = value = np.maximum(value, floor)
        else:
            value = _probability(self.slope * _log_odds(value) + self.shift)
            predicted = value > self.threshold if task == "binary" else raw["predicted"].to_numpy(object)
        return pd.DataFrame({"value": value, "predicted": predicted, "low": low, "high": high})


def uncalibrated(settings: ModelSettings) -> Calibration:
    costs = settings.costs
    return (
        Calibration(threshold=costs.false_alarm / (costs.false_alarm + costs.miss))
        if costs
        else Calibration()
    )


def calibrate(
    task: Task, raw: pd.DataFrame, truth: np.ndarray, case: np.ndarray, settings: ModelSettings
) -> Calibration | None:
    """None where the cases are too few, or all of one class, to learn anything from."""
    cases, value = len(np.unique(case)), raw["value"].to_numpy()
    if cases < FEWEST_CASES:
        return None
    if task == "regression":
        spread = float(np.median(np.abs(value))) or 1.0
        tail = (1 - settings.coverage) / 2
        low, high = np.quantile((truth - value) / (np.abs(value) + spread), [tail, 1 - tail]).tolist()
        floor = 0.0 if truth.min() >= 0 else None
        return Calibration(interval=(min(low, 0), max(high, 0)), spread=spread, floor=floor)

    hits = truth == (1 if task == "binary" else raw["predicted"].to_numpy(object))
    if task == "binary" and (hits.all() or not hits.any()):
        return None
    slope, shift = _platt(_log_odds(value), hits, weight=min(cases, MOST_CASES) / len(hits))
    if settings.costs:
        return Calibration(slope, shift, uncalibrated(settings).threshold)
    return Calibration(slope, shift, _best_f1_threshold(_probability(slope * _log_odds(value) + shift)))


def _platt(log_odds: np.ndarray, hits: np.ndarray, weight: float) -> tuple[float, float]:
    """Weighted so that a case, not a prefix, is one observation."""
    inputs = np.column_stack([log_odds, np.ones(len(hits))])
    prior = line = np.array([1.0, 0.0])
    for _ in range(100):
        fitted = _probability(inputs @ line)
        gradient = weight * inputs.T @ (fitted - hits) + TRUST_IN_MODEL * (line - prior)
        curvature = weight * (inputs.T * fitted * (1 - fitted)) @ inputs + TRUST_IN_MODEL * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        # Newton's full step overshoots where the model is sure and wrong.
        line = line - step / max(1, np.abs(inputs @ step).max())
        if np.abs(step).max() < 1e-6:
            break
    # A slope at or under zero would turn the ranking of cases upside down.
    return max(float(line[0]), 0.01), float(line[1])


def _best_f1_threshold(calibrated: np.ndarray) -> float:
    """Half the best expected F1 (Lipton et al., 2014), which is steadier than the best observed cut."""
    ranked = np.sort(calibrated)[::-1]
    return float(np.max(np.cumsum(ranked) / (np.arange(1, len(ranked) + 1) + ranked.sum())))


def _log_odds(probability: np.ndarray) -> np.ndarray:
    clipped = np.clip(probability, 1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
