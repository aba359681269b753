"""The statistics that an event may move, and what scenarios claim about them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from caseward.errors import UserError
from caseward.process.estimates import Prior, Range, Statistic, Subgroup
from caseward.process.scenarios import Scenario
from caseward.scenarios.tables import Table, label

MOST_CATEGORIES, LEAST_SHARE = 8, 0.02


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


def claims_of(scenario: Scenario, *tables: Table) -> dict[Quantity, Prior]:
    """The scenario's priors in the order written, once the tables are known to hold what it names."""
    claims = {}
    for estimate in scenario.estimates:
        feature, subgroup = estimate.feature.casefold(), estimate.subgroup
        for statistic, prior in estimate.priors.items():
            quantity = Quantity(feature, statistic, subgroup)
            if estimate.share and statistic == "share":
                quantity = _share(feature, estimate.share.value, subgroup)
            try:
                for table in tables:
                    quantity.values_in(table)
            except UserError as error:
                raise UserError(f"scenario '{scenario.name}': {error}") from None
            claims[quantity] = prior
    return claims


def watched(training: Table, window: Table) -> Iterator[Quantity]:
    """What is worth watching in the columns that both tables have. Dates always move, and are left out."""
    for feature, before in training.columns.items():
        after = window.columns.get(feature)
        if after is None or "M" in (before.values.dtype.kind, after.values.dtype.kind):
            continue
        if before.numeric and after.numeric:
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
