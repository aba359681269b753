"""Which cases a retraining learns from (Márquez-Chamorro et al., 2022)."""

from caseward.strategies.baseline import Baseline
from caseward.strategies.cumulative import Cumulative
from caseward.strategies.drift import Drift
from caseward.strategies.ensemble import Ensemble
from caseward.strategies.non_cumulative import NonCumulative
from caseward.strategies.protocol import Pool, Strategy, Wait
from caseward.strategies.sampling import Sampling

__all__ = ["STRATEGIES", "Pool", "Strategy", "Wait", "strategy_named"]

# From the cheapest to run to the dearest.
STRATEGIES: dict[str, Strategy] = {
    "baseline": Baseline(),
    "non_cumulative": NonCumulative(),
    "sampling": Sampling(),
    "drift": Drift(),
    "ensemble": Ensemble(),
    "cumulative": Cumulative(),
}


def strategy_named(name: str) -> Strategy:
    return STRATEGIES[name]
