"""What a column holds in the training cases, and so which features it can give."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.cases.history import History
from caseward.log.raw import Unreadable
from caseward.log.times import settle_day_first
from caseward.models.features.column import DAY_FIRST, LIST_SEPARATOR, MONTH_FIRST, column_of, read_dates
from caseward.models.features.feature import FIRST, LATEST, Feature, Kind
from caseward.process.columns import Columns
from caseward.targets.values import stated_day_first

Proposal = dict[Feature, float]
"""Features, each with the share of the cases that it says something about."""

FEWEST_CASES = 3
SMALLEST_SHARE = 0.005
MOST_ITEMS = 50
MOSTLY = 0.9
PERHAPS_A_DATE = r"\d{4}|\d[-/. ]\w+[-/. ]\d"
"""Spares most columns of names the far slower attempt to read them."""


class Survey:
    def __init__(self, history: History, name: str, rows: np.ndarray, columns: Columns) -> None:
        self.name, self._column, self._columns = name, column_of(history, name), columns
        self._cases = np.count_nonzero(history.position[rows] == 0)
        self._fewest = max(FEWEST_CASES, SMALLEST_SHARE * self._cases)
        rows = rows[self._column.codes[rows] >= 0]
        self._codes = self._column.codes[rows]
        self._case_of, self._position = history.case_of_row[rows], history.position[rows]

    @cached_property
    def is_numeric(self) -> bool:
        numbers = self._column.numbers[self._codes]
        are_names = self.name in ("activity", *map(self._columns.in_frame, self._columns.categories))
        return not are_names and len(numbers) > 0 and np.isfinite(numbers).mean() >= MOSTLY

    def reading(self, position: int) -> Proposal:
        """The value at one position: as a number, as a date, or as one of the common values."""
        if self.date_order:
            return {Feature("date", self.name, self.date_order, position): 1}
        number = {Feature("number", self.name, "", position): 1.0} if self.is_numeric else {}
        return number | self.per_value("is", position) | self._per_item(position)

    def per_value(self, kind: Kind, position: int = LATEST) -> Proposal:
        """A feature for each common value. Whole numbers get them too, since many are codes."""
        if self.date_order or (self.is_numeric and (self._column.numbers[self._codes] % 1 > 0).any()):
            return {}
        cases = (
            self._cases_with if position == LATEST else np.bincount(self._codes[self._position == position])
        )
        common = np.flatnonzero(cases >= self._fewest)
        values = self._column.values[common].tolist()
        return {
            Feature(kind, self.name, value, position): share
            for value, share in zip(values, cases[common] / self._cases, strict=True)
        }

    def _per_item(self, position: int) -> Proposal:
        """A feature for each common item of values that are lists."""
        present = np.flatnonzero(self._cases_with)
        if position > FIRST or self.is_numeric or self.name == "activity":
            return {}
        if not self._column.values[present].str.contains(LIST_SEPARATOR).any():
            return {}
        items = self._column.items[self._column.items.index.isin(present)]
        cases = pd.Series(self._cases_with[items.index]).groupby(items.array).sum()
        common = cases[cases >= self._fewest].nlargest(MOST_ITEMS)
        return {Feature("has", self.name, str(item), position): n / self._cases for item, n in common.items()}

    @cached_property
    def _cases_with(self) -> np.ndarray:
        """Per code, the number of cases that have it."""
        width = len(self._column.values)
        return np.bincount(pd.unique(self._case_of * width + self._codes) % max(width, 1))

    @cached_property
    def date_order(self) -> str | None:
        """`DAY_FIRST` or `MONTH_FIRST` for a column of dates, and else None."""
        if self.name == "activity" or self.is_numeric or not len(self._codes):
            return None
        distinct = pd.unique(self._codes)
        sample = self._column.values[distinct[:: 1 + len(distinct) // 300]]
        if sample.str.contains(PERHAPS_A_DATE).mean() < MOSTLY:
            return None
        day_first: bool | None = stated_day_first(self._columns) is not False
        with suppress(Unreadable):
            day_first = settle_day_first([pa.array(sample.tolist(), pa.string())], day_first)
        order = DAY_FIRST if day_first else MONTH_FIRST
        return order if np.isfinite(read_dates(sample, order, self._columns)).mean() >= MOSTLY else None
