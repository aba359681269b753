"""What makes a row bad. Each expectation bounds one number that is measured per row."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from caseward.log import limits

FIRST_YEAR, LAST_YEAR = 1901, 2199
# In the order in which they explain a row that fails several.
BOUNDS = {
    "malformed": (0, 0),
    "nul_characters": (0, 0),
    "case_length": (1, limits.CASE_ID_CHARACTERS),
    "rounded_ids": (0, 0),
    "activity_length": (1, limits.ROW_BYTES),
    "year": (FIRST_YEAR, LAST_YEAR),
    "id_length": (1, limits.ROW_BYTES),
}

Measures = Mapping[str, np.ndarray]
Validator = Callable[[Measures], dict[str, np.ndarray]]
"""Per measure and row, whether the row is out of bounds."""

_verdicts: dict[str, dict[int, bool]] = {name: {} for name in BOUNDS}


def plain_validator(measures: Measures) -> dict[str, np.ndarray]:
    """The same verdicts, for a command that would spend most of its time importing the library."""
    return {
        name: (values < BOUNDS[name][0]) | (values > BOUNDS[name][1]) for name, values in measures.items()
    }


def great_expectations_validator(measures: Measures) -> dict[str, np.ndarray]:
    """Has each distinct value of a measure judged once. Row by row, judging costs more than the load."""
    distinct = {name: set(pd.unique(values).tolist()) for name, values in measures.items()}
    if new := {name: unseen for name in distinct if (unseen := distinct[name] - _verdicts[name].keys())}:
        for name, unexpected in _unexpected_values(new).items():
            _verdicts[name] |= dict.fromkeys(new[name], True) | dict.fromkeys(unexpected, False)
    return {
        name: np.isin(values, [value for value in distinct[name] if not _verdicts[name][value]])
        for name, values in measures.items()
    }


def _unexpected_values(measures: Mapping[str, set[int]]) -> dict[str, list[int]]:
    import great_expectations as gx
    from great_expectations.data_context.types import base
    from great_expectations.expectations import ExpectColumnValuesToBeBetween

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("log").add_dataframe_asset("measures")
    frame = pd.DataFrame({name: pd.Series(sorted(values), dtype=float) for name, values in measures.items()})
    batch = asset.add_batch_definition_whole_dataframe("batch").get_batch({"dataframe": frame})
    expectations = [
        ExpectColumnValuesToBeBetween(column=name, min_value=BOUNDS[name][0], max_value=BOUNDS[name][1])
        for name in measures
    ]
    outcome = batch.validate(gx.ExpectationSuite("events", list(expectations)), result_format="COMPLETE")
    unexpected = {}
    for found in outcome.results:
        assert found.expectation_config
        name = found.expectation_config.kwargs["column"]
        unexpected[name] = frame[name][found.result["unexpected_index_list"]].astype(int).tolist()
    return unexpected
