"""What a challenger must be as good as."""

from typing import NamedTuple

from caseward.db.connection import Store
from caseward.models import registry
from caseward.models.calibration import uncalibrated
from caseward.models.fit import NothingToLearn, fit_cases
from caseward.models.gate import is_age
from caseward.models.histories import indexes_of
from caseward.models.model import Member, Model
from caseward.models.registry import FITS
from caseward.models.retrainings import Retraining
from caseward.models.selection import Selection
from caseward.models.serving import serving_model, trained_with, unlisted_columns
from caseward.process import Process
from caseward.retraining.reading import read_history
from caseward.retraining.simpler_model import on_trial, smaller


class Rival(NamedTuple):
    model: Model | None
    name: str | None
    """None for the baseline."""


def rival_of(store: Store, process: Process, retraining: Retraining) -> Rival:
    """A model that has not seen the cohort, if one can be had.

    A live model that rests on a column which the process file has given up is no measure.
    """
    selection, as_of = Selection(**retraining.selection), retraining.as_of
    with store.changing(process.name, process.target) as tx:
        live, model = serving_model(tx, process) or (None, None)
    if live is None or model is None or unlisted_columns(process, model):
        history = read_history(store, process, selection.trial, as_of)
        small = on_trial(smaller(process), len(selection.trial))
        fit = fit_cases(small, history, indexes_of(history, selection.trial), is_age)
        return Rival(Model((Member(fit),), uncalibrated(process.model)), None)
    if selection.is_unseen or live.strategy == registry.FALLBACK:
        return Rival(model, "the live model")

    name = "the live model, fitted again without these cases"
    with store.reading(process.name, process.target) as tx:
        fits = tx.find(FITS, id=live.members[-1]["fit"])
    # The young cases come last, and would give the cohort's own time away.
    learned = [case for fit in fits for case in fit.cases[: live.cases]]
    held_out = set(selection.held_out)
    if 2 * len(rest := [case for case in learned if case not in held_out]) < len(learned):
        return Rival(None, name)
    history = read_history(store, process, rest, as_of)
    then = process.model_copy(
        update={key: getattr(trained_with(process, live), key) for key in ("features", "model")}
    )
    try:
        fit = fit_cases(on_trial(then, len(rest)), history, indexes_of(history, rest))
    except NothingToLearn:
        return Rival(None, name)
    is_alike = model.is_timed == then.learns_time_to_event
    return Rival(Model((Member(fit),), model.calibration if is_alike else uncalibrated(then.model)), name)
