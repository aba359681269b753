"""What a challenger must be as good as."""

from datetime import datetime

from caseward.learning.fit import NothingToLearn, fit_cases
from caseward.learning.gate import is_age
from caseward.learning.model import Member, Model
from caseward.learning.tuning import untuned
from caseward.process import Process
from caseward.steps.histories import feature_attributes, indexes_of, load_history
from caseward.steps.models import trained_with, unlisted_columns
from caseward.steps.retraining.selection import Selection
from caseward.steps.retraining.simpler_model import smaller
from caseward.store import fits, registry
from caseward.store.connection import Transaction
from caseward.store.registry import Version


def rival_of(
    tx: Transaction,
    process: Process,
    live: Version | None,
    model: Model | None,
    selection: Selection,
    as_of: datetime,
) -> tuple[Model | None, str | None]:
    """A model that has not seen the cohort, if one can be had, and its name unless it is the baseline.

    A live model that rests on a column which the process file has given up is no measure.
    """
    if live is None or model is None or unlisted_columns(process, model):
        history = load_history(tx, process, selection.trial, as_of)
        fit = fit_cases(smaller(process), history, indexes_of(history, selection.trial), is_age)
        return Model((Member(fit),), untuned(process.model)), None
    if selection.is_unseen or live.strategy == registry.FALLBACK:
        return model, "the live model"

    name = "the live model, fitted again without these cases"
    learned = fits.cases_of(tx, live.members[-1]["fit"])
    held_out = set(selection.held_out)
    if 2 * len(rest := [case for case in learned if case not in held_out]) < len(learned):
        return None, name
    history = load_history(tx, process, rest, as_of, feature_attributes(process))
    then = process.model_copy(
        update={key: getattr(trained_with(process, live.settings), key) for key in ("features", "model")}
    )
    try:
        return Model((Member(fit_cases(then, history, indexes_of(history, rest))),), model.tuning), name
    except NothingToLearn:
        return None, name
