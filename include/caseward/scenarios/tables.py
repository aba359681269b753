"""A table of features, read the way that experts speak of it."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from caseward.errors import UserError
from caseward.process.estimates import Range, Subgroup
from caseward.process.settings import nearest

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
NO_NUMBER = {"", "na", "n/a", "nan", "null", "none", "?", "-"}


def label(value: object) -> str:
    """One spelling for `Web` and `web `, for 2 and 2.0, for `yes` and true. Empty if missing."""
    text = "" if value is None else str(value).strip().casefold()
    return TRUTH.get(text, text.removesuffix(".0"))


class Column:
    def __init__(self, name: str, values: pd.Series) -> None:
        self.name = name
        self.values = values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values

    @cached_property
    def categories(self) -> tuple[np.ndarray, pd.Index, np.ndarray]:
        """Each row's code, and each code's spelling and label. The last code is the missing value."""
        try:
            codes, distinct = pd.factorize(self.values)
        except TypeError:  # cells that hold lists
            codes, distinct = pd.factorize(self.values.map(str, na_action="ignore"))
        spellings = [*map(str, distinct.tolist()), ""]
        return codes % len(spellings), pd.Index(spellings), np.array([*map(label, spellings)], dtype=object)

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, str | None]:
        if self.values.dtype.kind in "biuf":
            return self.values.to_numpy(float, na_value=np.nan), None
        codes, spellings, labels = self.categories
        numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
        words = (
            spellings[code] for code in np.flatnonzero(np.isnan(numbers)) if labels[code] not in NO_NUMBER
        )
        return numbers[codes], next(words, None)

    @property
    def numeric(self) -> bool:
        return self._parsed[1] is None

    @cached_property
    def numbers(self) -> np.ndarray:
        numbers, word = self._parsed
        if word is not None:
            raise UserError(
                f"'{self.name}' holds '{word[:40]}', which is not a number; "
                "correct the table, or describe this feature by its values (share, or a list under where)"
            )
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def holds(self, value: str | None) -> np.ndarray:
        if not label(value) and self.numeric:
            return np.isnan(self.numbers)
        codes, _, labels = self.categories
        return (labels == label(value))[codes]

    def common_values(self, most: int, least_share: float) -> list[str]:
        codes, spellings, labels = self.categories
        counts = np.bincount(codes)
        least = max(5, least_share * len(codes))
        first = np.argsort(-counts, kind="stable")[:most]
        return [spellings[code] for code in first if counts[code] >= least and labels[code]]


class Table:
    def __init__(self, frame: pd.DataFrame, role: str) -> None:
        if not len(frame):
            raise UserError(f"the {role} table has no rows")
        self.role, self.rows = role, len(frame)
        keys = [str(name).strip().casefold() for name in frame.columns]
        self._repeated = {key for key, times in Counter(keys).items() if times > 1}
        self.columns = {
            key: Column(str(name).strip(), values)
            for key, (name, values) in zip(keys, frame.items(), strict=True)
            if key not in self._repeated
        }

    def __getitem__(self, feature: str) -> Column:
        key = feature.casefold()
        if key in self._repeated:
            raise UserError(
                f"the {self.role} table has several columns called '{feature}'; rename all but one"
            )
        if key not in self.columns:
            raise UserError(f"the {self.role} table has no feature '{feature}'; {nearest(key, self.columns)}")
        return self.columns[key]

    def members(self, subgroup: Subgroup) -> np.ndarray:
        inside = np.ones(self.rows, bool)
        for feature, condition in subgroup:
            if isinstance(condition, Range):
                numbers = self[feature].numbers
                inside &= numbers >= (-np.inf if condition.min is None else condition.min)
                inside &= numbers <= (np.inf if condition.max is None else condition.max)
            else:
                inside &= np.any([self[feature].holds(value) for value in condition], axis=0)
        return inside
