"""What makes a row bad. Each expectation bounds one number that is measured per row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from caseward.log import limits

FIRST_YEAR, LAST_YEAR = 1901, 2199
# In the order in which they explain a row that fails several.
BOUNDS = {
    "malformed": (0, 0),
    "nul_characters": (0, 0),
    "case_length": (1, limits.CASE_ID_CHARACTERS),
    "activity_length": (1, limits.ROW_BYTES),
    "year": (FIRST_YEAR, LAST_YEAR),
    "id_length": (1, limits.ROW_BYTES),
}

Validator = Callable[[pd.DataFrame], dict[str, np.ndarray]]
"""From the measures of rows to the rows that are out of bounds, by measure."""


def with_great_expectations(measures: pd.DataFrame) -> dict[str, np.ndarray]:
    batches, suite = _suite(tuple(measures))
    outcome = batches.get_batch({"dataframe": measures}).validate(suite, result_format="COMPLETE")
    return {
        found.expectation_config.kwargs["column"]: np.array(found.result["unexpected_index_list"], np.int64)
        for found in outcome.results
    }


def with_numpy(measures: pd.DataFrame) -> dict[str, np.ndarray]:
    """The same verdicts, for a command that would spend most of its time importing the library."""
    return {name: np.flatnonzero(~measures[name].between(*BOUNDS[name])) for name in measures}


def _suite(measures: tuple[str, ...]) -> tuple[Any, Any]:
    """Made anew for each batch: the library works with whichever context was made last."""
    import great_expectations as gx
    from great_expectations.data_context.types import base
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    rows = context.data_sources.add_pandas("log").add_dataframe_asset("rows")
    expectations = [
        ExpectColumnValuesToBeBetween(column=name, min_value=BOUNDS[name][0], max_value=BOUNDS[name][1])
        for name in measures
    ]
    return rows.add_batch_definition_whole_dataframe("batch"), gx.ExpectationSuite("events", expectations)
