"""A row's form: the numbers that are measured of it, their bounds, and the reason when one is exceeded."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caseward.log import limits, values
from caseward.log.time_words import offsets_of
from caseward.process.columns import Columns

ROUNDED_ID = r"^\d[.,]\d{1,5}E\+\d\d$"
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


def out_of_bounds(
    texts: dict[str, tuple[pa.Array, pa.Array]],
    time: np.ndarray,
    malformed: Collection[int],
    id_column: str | None,
) -> dict[str, np.ndarray]:
    """Per measure and row, whether the row fails."""
    measures = {
        name: np.zeros(len(time), np.int32) for name in ("malformed", "nul_characters", "rounded_ids")
    }
    measures["malformed"][list(malformed)] = 1
    for name, (distinct, indices) in texts.items():
        if pc.match_substring(distinct, "\0").true_count:
            nuls = pc.count_substring(distinct, "\0")
            measures["nul_characters"] += nuls.take(indices).fill_null(0).to_numpy()
        if role := {"case": "case", "activity": "activity", id_column: "id"}.get(name):
            measures[f"{role}_length"] = pc.utf8_length(distinct).take(indices).fill_null(0).to_numpy()
        if name in ("case", id_column) and (rounded := values.matches(distinct, ROUNDED_ID)).true_count:
            measures["rounded_ids"] += rounded.cast(pa.int32()).take(indices).fill_null(0).to_numpy()
    measures["year"] = np.where(np.isnat(time), 0, time.astype("datetime64[Y]").view(np.int64) + 1970)
    return {name: (found < BOUNDS[name][0]) | (found > BOUNDS[name][1]) for name, found in measures.items()}


def reason(failed: str, row: dict[str, str], columns: Columns, quoting: bool = True) -> str:
    if failed == "nul_characters":
        return "it holds a NUL character"
    if failed == "rounded_ids":
        return "a spreadsheet rounded its id to one like 1.23457E+11; export the column as text"
    role = "time" if failed == "year" else failed.removesuffix("_length")
    column = columns.roles[role]
    name = columns.in_frame(column)
    text = next((text for key, text in row.items() if columns.in_frame(key) == name), "").strip()
    if not text or text in columns.missing:
        return f"it has no {role}: '{column}' is empty"
    if role == "time":
        years = f"from {FIRST_YEAR} to {LAST_YEAR}"
        place = f"'{column}', with its '{columns.time_of_day}'," if columns.time_of_day else f"'{column}'"
        value = f"'{text[:60]}'" if quoting else "the value"
        return f"{value} in {place} is not a time {years}; {_cure_for_a_time(text, row, columns)}"
    return f"its {role} is longer than {BOUNDS[failed][1]:,} characters"


def _cure_for_a_time(text: str, row: dict[str, str], columns: Columns) -> str:
    if any(len(offsets_of(word, columns.timezone)) > 1 for word in re.findall(r"\b[A-Z]{3,4}\b", text)):
        return "several zones have its abbreviation, so set columns.timezone to the one that is meant"
    clock = columns.in_frame(columns.time_of_day or "")
    if any(
        re.fullmatch(r"\d{1,4}", cell) for key, cell in row.items() if key and columns.in_frame(key) == clock
    ):
        return "set columns.time_of_day_digits to 4 for hhmm, or to 6 for hhmmss"
    return "correct it, or set columns.time_format"


def is_blank(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        if not blank.any():
            break
        texts = pc.utf8_trim_whitespace(values.as_text(column.combine_chunks()))
        blank &= pc.equal(texts, "").fill_null(True).to_numpy(zero_copy_only=False)
    return blank
