"""Caseward keeps process predictions right in production."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from caseward.scenarios.identification import identify

__all__ = ["identify"]


def __getattr__(name: str) -> Any:
    # Airflow imports this package on every parse of the DAGs, so pandas loads on first use only.
    if name == "identify":
        from caseward.scenarios.identification import identify

        return identify
    raise AttributeError(f"module 'caseward' has no attribute '{name}'")
