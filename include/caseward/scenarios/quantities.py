"""The statistics that an event may move, and what scenarios claim about them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from caseward.errors import UserError
from caseward.process.estimates import Estimate, Prior, Range, Statistic, Subgroup
from caseward.process.scenarios import Scenario
from caseward.scenarios.tables import Table, label

MOST_CATEGORIES, LEAST_SHARE = 8, 0.02
FEWEST_SERIALS = 20


@dataclass(frozen=True)
class Quantity:
    """A statistic of a feature, in a subgroup or outside it. A share's category is `value`."""

    feature: str
    statistic: Statistic
    subgroup: Subgroup = frozenset()
    outside: bool = False
    category: str = ""
    value: str | None = field(default=None, compare=False)

    def values_in(self, table: Table) -> np.ndarray:
        """What each row adds to the statistic; NaN for a row that takes no part."""
        column = table[self.feature]
        values = column.holds(self.value).astype(float) if self.statistic == "share" else column.numbers
        if not self.subgroup:
            return values
        return np.where(table.members(self.subgroup) != self.outside, values, np.nan)

    def words(self, table: Table) -> str:
        name = table[self.feature].name
        subject = {
            "mean": f"the mean of {name}",
            "std": f"the standard deviation of {name}",
            "share": f"the share of rows whose {name} is {self.value or 'missing'}",
        }[self.statistic]
        conditions = " and ".join(sorted(f"{table[key].name} is {_words(c)}" for key, c in self.subgroup))
        return f"{subject} {'except ' * self.outside}where {conditions}" if conditions else subject


def _words(condition: Range | tuple[str | None, ...]) -> str:
    if not isinstance(condition, Range):
        return " or ".join(value or "missing" for value in condition)
    bounds = (("at least", condition.min), ("at most", condition.max))
    return " and ".join(f"{side} {bound:g}" for side, bound in bounds if bound is not None)


def _share(feature: str, value: str | None, subgroup: Subgroup = frozenset()) -> Quantity:
    return Quantity(feature, "share", subgroup, category=label(value), value=value)


Claims = dict[Quantity, Prior]


def quantity_of(estimate: Estimate, statistic: Statistic) -> Quantity:
    feature = estimate.feature.casefold()
    if estimate.share and statistic == "share":
        return _share(feature, estimate.share.value, estimate.subgroup)
    return Quantity(feature, statistic, estimate.subgroup)


def claims_of(scenario: Scenario, *tables: Table) -> Claims:
    """The scenario's priors in the order written, once the tables are known to hold what it names."""
    claims = {
        quantity_of(estimate, statistic): prior
        for estimate in scenario.estimates
        for statistic, prior in estimate.priors.items()
    }
    try:
        for quantity, table in product(claims, tables):
            quantity.values_in(table)
    except UserError as error:
        raise UserError(f"scenario '{scenario.name}': {error}") from None
    return claims


def rest_of(claims: Claims) -> Claims:
    """To say that one subgroup changes is to say that the other rows do not. Keyed by their quantity."""
    subgroups = Counter(feature for feature, _ in {(each.feature, each.subgroup) for each in claims})
    return {
        replace(quantity, outside=True): prior
        for quantity, prior in claims.items()
        if quantity.subgroup and quantity.statistic != "std" and subgroups[quantity.feature] == 1
    }


def watched(training: Table, window: Table) -> Iterator[Quantity]:
    """What is worth watching in the columns that both tables have. Dates and serial numbers always move."""
    for feature, before in training.columns.items():
        after = window.columns.get(feature)
        if after is None or "M" in (before.values.dtype.kind, after.values.dtype.kind):
            continue
        if before.numeric and after.numeric:
            if _is_serial(before.numbers, after.numbers):
                continue
            yield Quantity(feature, "mean")
            # The spread of a yes/no column follows from its mean.
            if (np.abs(np.abs(before.numbers - 0.5) - 0.5) > 0).any():
                yield Quantity(feature, "std")
        else:
            for column in (before, after):
                for value in column.common_values(MOST_CATEGORIES, LEAST_SHARE):
                    yield _share(feature, value)
        if before.holds(None).any() or after.holds(None).any():
            yield _share(feature, None)


def _is_serial(old: np.ndarray, new: np.ndarray) -> bool:
    """Whether the numbers count on from row to row, or are whole and too many to differ by chance."""
    steps = np.diff(old)
    if (steps >= 0).all() and (steps > 0).sum() >= FEWEST_SERIALS and (new >= old[-1]).all():
        return True
    crowded = len(old) >= FEWEST_SERIALS and len(old) ** 2 > 10 * (old.max() - old.min())
    return bool(crowded and (old == np.round(old)).all() and len(np.unique(old)) == len(old))
