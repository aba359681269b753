"""Between the registry's rows and models that predict."""

from collections.abc import Sequence
from functools import lru_cache
from operator import eq
from typing import Any

from caseward.cases.history import History
from caseward.learning.fit import Fit, UnreadableFit, fit_cases
from caseward.learning.model import MOST_MEMBERS, Member, Model
from caseward.learning.tuning import Tuning
from caseward.process import Process
from caseward.steps.histories import feature_attributes, indexes_of
from caseward.store import fits, registry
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


def question_of(tx: Transaction, process: Process) -> str:
    """Names what is predicted. Versions and their accuracy stay through an edit that asks the same."""
    if tx.state.question and tx.state.labelling == process.labelling:
        return tx.state.question
    for asked in registry.questions_asked(tx):
        if process.asks_the_same_as(trained_with(process, asked["settings"])):
            return asked["question"]
    return process.labelling


def learning_settings(process: Process) -> dict[str, Any]:
    keys = {"columns", "complete", "predict", "features", "model", "update"}
    return process.model_dump(mode="json", include=keys, exclude_none=True, by_alias=True)


def trained_with(process: Process, settings: dict[str, Any]) -> Process:
    """The process as it was when a version stored these settings."""
    return Process.model_validate({"name": process.name, "renamed": process.renamed} | settings)


def is_set_up_as(process: Process, version: Version) -> bool:
    """Whether a version was trained with today's `features` and `model`."""
    then, aside = trained_with(process, version.settings), {"threads"}
    now_and_then = (each.model.model_dump(exclude=aside) for each in (process, then))
    return then.features == process.features and eq(*now_and_then)


def unlisted_columns(process: Process, model: Model) -> set[str]:
    """Those that it learned from and that `features` no longer lists. It is never given them."""
    used = {fit.features[index].column for fit in model.fits for index in fit.used}
    return used - {"", "activity", *feature_attributes(process)}
