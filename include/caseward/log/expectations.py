"""The user's expectations, judged by Great Expectations."""

import hashlib
import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from caseward.errors import UserError
from caseward.log.operands import MISTYPED, Operands, Table, columns_of, operands
from caseward.process.expectations import Expectation

LINES_KEPT = 5
# These observe no single row's value, so that what they observe may be stored.
TOTALS = ("count", "proportion", "_mean_", "_stdev_", "column_sum")

logging.getLogger("great_expectations").setLevel(logging.CRITICAL)  # Its errors quote the rows.


@dataclass
class Result:
    """It holds no row's contents, since `forget` does not reach it."""

    expectation: str
    """A fingerprint of its settings."""
    type: str
    columns: list[str]
    on_failure: str
    success: bool = False
    unexpected: int = 0
    lines: list[int] = field(default_factory=list)
    """Those of the first unexpected rows."""
    observed: float | None = None
    problem: str | None = None
    """Why it could not be judged."""

    @property
    def action(self) -> str | None:
        """A failure that names no rows cannot be quarantined."""
        if self.success:
            return None
        return "hold" if self.on_failure == "quarantine" and not self.unexpected else self.on_failure

    @property
    def title(self) -> str:
        return self.type + (f" on {', '.join(map(repr, self.columns))}" if self.columns else "")

    @property
    def finding(self) -> str:
        if self.unexpected:
            rows = "1 row is" if self.unexpected == 1 else f"{self.unexpected:,} rows are"
            return f"{rows} unexpected, such as line {self.lines[0]}"
        observed = "" if self.observed is None else f"it observed {self.observed:,.10g}"
        return self.problem or observed or ("" if self.success else "it does not hold for the whole delivery")

    @property
    def failure(self) -> str:
        return f"{self.title} failed: {self.finding}"


class Mistaken(UserError):
    """The process file is at fault, and not the delivery."""


def judge(expectations: Sequence[Expectation], table: Table) -> Iterator[tuple[Result, np.ndarray]]:
    """Each one's result, and the lines of its unexpected rows. The table's index holds the lines."""
    for number, expectation in enumerate(expectations):
        fingerprint = hashlib.sha256(expectation.model_dump_json().encode()).hexdigest()[:16]
        names = columns_of(expectation)
        shown = [expectation.column] if expectation.column else names
        result, lines = Result(fingerprint, expectation.type, shown, expectation.on_failure), []
        if not table.header and "row_count" not in expectation.type:
            continue  # An empty file has no columns, and that is no fault.
        if absent := [name for name in shown if table.columns.in_frame(name) not in table.header]:
            result.problem = f"there is no column '{absent[0]}'"
        else:
            try:
                lines = _validate(expectation, operands(expectation, table), result)
            except (ValueError, TypeError) as error:
                problem = (
                    " ".join(str(error).split())[:300] if hasattr(error, "errors") else "check their types"
                )
                place = f"the process file: expectations.{number}"
                raise Mistaken(f"{place}: {expectation.type} cannot use these arguments; {problem}") from None
        yield result, np.array(lines, np.int64)


def _validate(expectation: Expectation, given: Operands, result: Result) -> list[int]:
    """Fills in the result."""
    found = _ask(expectation.type, given.frame, given.arguments)
    if not found.result and not found.success and found.exception_info.get("raised_exception", True):
        result.problem = "its arguments do not suit the values"
        return []
    result.success, facts = bool(found.success), found.result
    unexpected = set(facts.get("unexpected_index_list") or ())
    if "unexpected_count" in facts and given.frame[MISTYPED].any():
        # The library passes over them as missing, yet a word is not between two numbers.
        condition = {key: value for key, value in given.arguments.items() if "condition" in key}
        marks = {"column": MISTYPED, "value_set": [False]} | condition
        mistyped = _ask("expect_column_values_to_be_in_set", given.frame, marks).result[
            "unexpected_index_list"
        ]
        unexpected.update(mistyped)
        judged = facts["element_count"] - (facts.get("missing_count") or 0) + len(mistyped)
        result.success = not unexpected or 1 - len(unexpected) / judged >= given.arguments.get("mostly", 1)
    observed = facts.get("observed_value")
    if any(word in expectation.type for word in TOTALS) and pd.notna(observed) and np.isfinite(observed):
        result.observed = float(observed)
    ordered = given.frame.index[sorted(unexpected)].tolist()
    result.unexpected, result.lines = len(ordered), ordered[:LINES_KEPT]
    return ordered


def _ask(name: str, frame: pd.DataFrame, arguments: dict[str, Any]) -> Any:
    from great_expectations.expectations.registry import get_expectation_impl

    with warnings.catch_warnings(action="ignore"):
        batch = _batches().get_batch({"dataframe": frame.reset_index(drop=True)})
        return batch.validate(get_expectation_impl(name)(**arguments), result_format="COMPLETE")


@cache
def _batches() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("source").add_dataframe_asset("deliveries")
    return asset.add_batch_definition_whole_dataframe("delivery")
