"""What a challenger must be as good as."""

from datetime import datetime

from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.calibration import uncalibrated
from caseward.models.fit import NothingToLearn, fit_cases
from caseward.models.gate import is_age
from caseward.models.histories import indexes_of, load_history
from caseward.models.model import Member, Model
from caseward.models.registry import FITS, Version
from caseward.models.selection import Selection
from caseward.models.serving import trained_with, unlisted_columns
from caseward.process import Process
from caseward.retraining.simpler_model import on_trial, smaller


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
        fit = fit_cases(on_trial(smaller(process)), history, indexes_of(history, selection.trial), is_age)
        return Model((Member(fit),), uncalibrated(process.model)), None
    if selection.is_unseen or live.strategy == registry.FALLBACK:
        return model, "the live model"

    name = "the live model, fitted again without these cases"
    # The young cases come last, and would give the cohort's own time away.
    learned = [case for fit in tx.find(FITS, id=live.members[-1]["fit"]) for case in fit.cases[: live.cases]]
    held_out = set(selection.held_out)
    if 2 * len(rest := [case for case in learned if case not in held_out]) < len(learned):
        return None, name
    history = load_history(tx, process, rest, as_of)
    then = process.model_copy(
        update={key: getattr(trained_with(process, live), key) for key in ("features", "model")}
    )
    try:
        fit = fit_cases(on_trial(then), history, indexes_of(history, rest))
    except NothingToLearn:
        return None, name
    is_alike = model.is_timed == then.learns_time_to_event
    return Model((Member(fit),), model.calibration if is_alike else uncalibrated(then.model)), name
