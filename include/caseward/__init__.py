"""Caseward keeps process predictions right in production. These names are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from caseward.api.encoder import PrefixEncoder, label_events
    from caseward.api.inputs import load_process, read_log
    from caseward.api.predictor import Predictor, fit
    from caseward.api.store import StoredProcess, connect
    from caseward.api.studies import BacktestResult, find_change_points, run_backtest
    from caseward.cases.history import History
    from caseward.errors import UserError
    from caseward.models.strategies import Pool, Strategy, Wait
    from caseward.monitoring.situation import Situation
    from caseward.monitoring.verdict import Verdict
    from caseward.process import Process
    from caseward.scenarios.identification import identify
    from caseward.targets.binary import BinaryIndicator, Standing
    from caseward.targets.protocol import Indicator

__all__ = [
    "BacktestResult",
    "BinaryIndicator",
    "History",
    "Indicator",
    "Pool",
    "Predictor",
    "PrefixEncoder",
    "Process",
    "Situation",
    "Standing",
    "StoredProcess",
    "Strategy",
    "UserError",
    "Verdict",
    "Wait",
    "connect",
    "find_change_points",
    "fit",
    "identify",
    "label_events",
    "load_process",
    "read_log",
    "run_backtest",
]
_NAMES_BY_MODULE = {
    "api.encoder": ("PrefixEncoder", "label_events"),
    "api.inputs": ("load_process", "read_log"),
    "api.predictor": ("Predictor", "fit"),
    "api.store": ("StoredProcess", "connect"),
    "api.studies": ("BacktestResult", "find_change_points", "run_backtest"),
    "errors": ("UserError",),
    "process": ("Process",),
    "scenarios.identification": ("identify",),
    # What the team's own code builds on.
    "cases.history": ("History",),
    "models.strategies": ("Pool", "Strategy", "Wait"),
    "monitoring.situation": ("Situation",),
    "monitoring.verdict": ("Verdict",),
    "targets.binary": ("BinaryIndicator", "Standing"),
    "targets.protocol": ("Indicator",),
}


def __getattr__(name: str) -> Any:
    # Airflow imports this package on every parse of the DAGs, so pandas loads on first use only.
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"caseward.{module}"), name)
    raise AttributeError(f"module 'caseward' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
