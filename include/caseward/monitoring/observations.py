"""Cases as they stood at one age. Each counts once, and a young one is never set against an old one."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.models.features.column import Column, as_known
from caseward.models.model import Model
from caseward.monitoring.change_points.traits import Traits, control_flow, first_waits
from caseward.process import Process
from caseward.targets.along_cases import at_age

COUNT, WAIT, PREDICTION = "count of ", "wait before ", "prediction"


class Observations:
    """Every array has an entry per case."""

    def __init__(
        self, process: Process, history: History, cases: np.ndarray, age: np.ndarray | float
    ) -> None:
        self.process, self.history, self.cases, self.age = process, history, cases, age
        self.prefixes = at_age(history, cases, age)
        self.prediction = np.full(len(cases), np.nan)

    @cached_property
    def seen(self) -> np.ndarray:
        """Per row of the history, whether it is one of these cases' events so far."""
        last_seen = np.full(len(self.history.case_ids), -1)
        last_seen[self.cases] = self.prefixes.rows
        return np.arange(len(self.history.events)) <= last_seen[self.history.case_of_row]

    @cached_property
    def flow(self) -> Traits:
        return control_flow(self.history, self.seen)[self.cases]

    @property
    def events(self) -> np.ndarray:
        return self.history.position[self.prefixes.rows] + 1.0

    def texts(self, column: str, first: bool) -> np.ndarray:
        """The column at the first event, or else its latest value; None where it has none."""
        return self._read(column, first, lambda read: np.append(read.values.to_numpy(object), [None]))

    def numbers(self, column: str, first: bool) -> np.ndarray:
        return self._read(column, first, lambda read: read.numbers)

    def count(self, activity: str) -> np.ndarray:
        owners = self.history.case_of_row[self._rows_of(activity)]
        return np.bincount(owners, minlength=len(self.history.case_ids))[self.cases]

    def wait(self, activity: str) -> np.ndarray:
        """The days from the event before to the activity's first occurrence; NaN without one."""
        rows = self._rows_of(activity)
        return first_waits(self.history, rows[self.history.position[rows] > 0])[self.cases] / DAY

    def longest_wait(self, activity: str) -> np.ndarray:
        """The days from the start of that wait to the time at which the case is seen."""
        rows = self._rows_of(activity)
        rows, began = rows[self.history.position[rows] > 0][::-1], np.full(len(self.history.case_ids), np.nan)
        began[self.history.case_of_row[rows]] = self.history.times[rows - 1]
        return (self.prefixes.at - began[self.cases]) / DAY

    def table(self, columns: dict[str, bool], activities: Iterable[str]) -> pd.DataFrame:
        """In the experts' terms. `columns` says of each whether it is read at the first event."""
        table = {column: self._typed(column, first) for column, first in columns.items()}
        for activity in activities:
            table[COUNT + activity] = self.count(activity)
            table[WAIT + activity] = self.wait(activity)
        return pd.DataFrame({PREDICTION: self.prediction} | table, self.history.case_ids[self.cases])

    def _typed(self, column: str, first: bool) -> np.ndarray:
        texts, numbers = self.texts(column, first), self.numbers(column, first)
        return numbers if (np.isnan(numbers) == pd.isna(texts)).all() else texts

    def _read(self, column: str, first: bool, by_code: Callable[[Column], np.ndarray]) -> np.ndarray:
        def values(read: Column) -> np.ndarray:
            codes = (
                read.codes[self.history.first_row[self.cases]] if first else read.latest[self.prefixes.rows]
            )
            return by_code(read)[codes]

        return as_known(self.history, self.process.columns.in_frame(column), self.prefixes, values)

    def _rows_of(self, activity: str) -> np.ndarray:
        return np.flatnonzero(self.seen & self.history.is_activity([activity]))


def add_predictions(model: Model, groups: Sequence[Observations]) -> None:
    """For observations of one history, in one pass: a model costs more to set up than to ask."""
    rows = np.concatenate([group.prefixes.rows for group in groups])
    if len(rows):
        prefixes = Prefixes(rows, np.concatenate([group.prefixes.at for group in groups]))
        # The load moves all of a week's predictions together, which is no change in the cases.
        process = groups[0].process
        process = process.model_copy(update={"features": process.features.model_copy(update={"load": False})})
        values = model.predict(process, groups[0].history, prefixes)["value"].to_numpy(float)
        ends = np.cumsum([len(group.cases) for group in groups])
        for group, part in zip(groups, np.split(values, ends[:-1]), strict=True):
            group.prediction = part.copy()
