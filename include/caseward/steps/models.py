"""Between the registry's rows and models that predict."""

from collections.abc import Sequence
from functools import lru_cache

from caseward.cases.history import History
from caseward.learning.fit import Fit, UnreadableFit, fit_cases
from caseward.learning.model import MOST_MEMBERS, Member, Model
from caseward.learning.tuning import Tuning
from caseward.process import Process
from caseward.steps.histories import indexes_of
from caseward.store import fits
from caseward.store.connection import Transaction
from caseward.store.registry import Version

# A replay loads the same fits day after day.
_parsed = lru_cache(maxsize=MOST_MEMBERS + 2)(Fit.from_bytes)


def load_fit(tx: Transaction, fit_id: int) -> Fit:
    if (content := fits.intact_content(tx, fit_id)) is None:
        raise UnreadableFit(f"the stored fit {fit_id} does not match its checksum; retrain or roll back")
    return _parsed(content)


def load_model(tx: Transaction, version: Version) -> Model:
    members = (Member(load_fit(tx, each["fit"]), each["age"], each["weight"]) for each in version.members)
    return Model(tuple(members), Tuning.from_json(version.tuning))


def fit_and_store(tx: Transaction, process: Process, history: History, case_ids: Sequence[str]) -> int:
    fit = fit_cases(process, history, indexes_of(history, case_ids))
    return fits.add_fit(tx, fit.to_bytes(), case_ids, fit.library_versions())


def attributes_read_by(*used: Fit) -> set[str]:
    """A fit goes on reading the columns that it learned from, whatever the process file says today."""
    return {column for fit in used for column in fit.columns}
