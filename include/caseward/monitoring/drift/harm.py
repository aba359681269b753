"""What a drift costs the live model, before the outcomes are known.

A model that is right has no trend in its predictions for a case: they are a martingale. If they rise
by d on average as the new cases age, the first ones were d too low, which adds d² to the Brier score.
A change in the mix of cases, which a model handles, gives no such trend.
"""

from typing import Any

import numpy as np

from caseward.models.model import Model
from caseward.monitoring.drift.periods import Periods
from caseward.monitoring.observations import Observations, add_predictions

CLEAR = 3
HARMFUL_RISE, HARMFUL_BLINDNESS = 0.15, 1 / 3


def harm_of(model: Model, periods: Periods, moves: list[dict[str, Any]]) -> dict[str, Any]:
    """`rise` is a share of the Brier score. `blind` is the share of the model's importance that is lost."""
    blind = min(sum(move["importance"] * move.get("unknown_share", 0) for move in moves), 1)
    bias, rise = _bias(model, periods) if model.task == "binary" else (0.0, 0.0)
    if blind >= HARMFUL_BLINDNESS:
        words = f"It costs the model {blind:.0%} of what it goes by: those values are missing, or new to it."
    elif rise:
        words = (
            f"It costs accuracy: the risks given to new cases prove {100 * abs(bias):.0f} points too "
            f"{'low' if bias > 0 else 'high'} as they age, which adds about {rise:.0%} to the Brier score."
        )
    elif model.task == "binary":
        words = "It has cost no accuracy so far: the risks given to new cases hold up as they age."
    else:
        words = "What it costs in accuracy will show when its cases' outcomes are known."
    is_harmful = blind >= HARMFUL_BLINDNESS or rise >= HARMFUL_RISE
    return {"bias": bias, "rise": rise, "blind": blind, "is_harmful": is_harmful, "words": words}


def _bias(model: Model, periods: Periods) -> tuple[float, float]:
    now = periods.seen
    on_arrival = Observations(now.process, now.history, now.cases, 0)
    add_predictions(model, [on_arrival, now])
    trend = periods.excess(now.prediction - on_arrival.prediction)
    if abs(trend.z) < CLEAR:
        return 0.0, 0.0
    risks = on_arrival.prediction[periods.is_recent]
    # No model is as sure as it may say.
    return trend.size, trend.size**2 / max(float(np.mean(risks * (1 - risks))), 0.05)
