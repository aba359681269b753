"""From the registry's rows to models that predict, and keeping one of them in service."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from operator import eq
from typing import Any

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.calibration import Calibration
from caseward.models.features import feature_attributes
from caseward.models.fit import Fit, UnreadableFit
from caseward.models.model import MOST_MEMBERS, Member, Model
from caseward.models.registry import FIT_CONTENTS, FITS, LINES, VERSIONS, FitWithOrigin, Version
from caseward.models.retrainings import RETRAININGS, add_retraining, even_under_baseline, open_retraining
from caseward.process import Process

# A replay loads the same fits day after day.
_parsed = lru_cache(maxsize=10 * MOST_MEMBERS)(Fit.from_bytes)


def store_fit(tx: Transaction, fit: Fit, case_ids: Sequence[str]) -> int:
    content = fit.to_bytes()
    stored = FitWithOrigin(content, hashlib.sha256(content).hexdigest(), None, list(case_ids), fit.versions)
    return tx.add(FITS, stored).id or 0


def load_fit(tx: Transaction, fit_id: int) -> Fit:
    stored = tx.first(FIT_CONTENTS, id=fit_id)
    if not stored or hashlib.sha256(stored.content).hexdigest() != stored.checksum:
        raise UnreadableFit(f"the stored fit {fit_id} does not match its checksum; retrain or roll back")
    return _parsed(bytes(stored.content))


def load_model(tx: Transaction, version: Version) -> Model:
    members = (Member(load_fit(tx, each["fit"]), each["age"], each["weight"]) for each in version.members)
    return Model(tuple(members), Calibration.from_json(version.calibration))


def serving_model(tx: Transaction, process: Process) -> tuple[Version, Model] | None:
    """The live version, after putting the latest one that loads in the place of one that does not."""
    if (live := registry.live_version(tx)) is None:
        return None
    try:
        return live, load_model(tx, live)
    except UnreadableFit as error:
        found = _latest_that_loads(tx)
        _replace(tx, process, live, found[0] if found else None, str(error).partition(";")[0])
        return found


def fingerprint_of(tx: Transaction, process: Process) -> str:
    """Names what is predicted. Versions and their accuracy stay through an edit that asks the same."""
    if tx.target.fingerprint and tx.target.labelling == process.labelling:
        return tx.target.fingerprint
    for fingerprint in dict.fromkeys(each.fingerprint for each in tx.find(LINES)):
        latest = tx.first(VERSIONS, fingerprint=fingerprint)
        if latest and process.asks_the_same_as(trained_with(process, latest)):
            return fingerprint
    return process.labelling


def current_version(tx: Transaction, process: Process) -> Version | None:
    """The live one, unless what is predicted has been edited since, so that it answers another question."""
    live = registry.live_version(tx)
    return live if live and live.fingerprint == fingerprint_of(tx, process) else None


def learning_settings(process: Process) -> dict[str, Any]:
    keys = {"columns", "complete", "predict", "features", "model", "update"}
    return process.model_dump(mode="json", include=keys, exclude_none=True, by_alias=True)


def trained_with(process: Process, version: Version) -> Process:
    """The process as it was then."""
    return Process.model_validate({"name": process.name, "renamed": process.renamed} | version.settings)


def is_set_up_as(process: Process, version: Version) -> bool:
    """Whether a version was trained with today's `features` and `model`."""
    then = trained_with(process, version)
    now_and_then = (each.model.model_dump(exclude={"threads"}) for each in (process, then))
    return then.features == process.features and eq(*now_and_then)


def unlisted_columns(process: Process, model: Model) -> set[str]:
    """Those that it learned from and that `features` no longer lists. It is never given them."""
    used = {fit.features[index].column for fit in model.fits for index in fit.used}
    return used - {"", "activity", *feature_attributes(process)}


def _latest_that_loads(tx: Transaction) -> tuple[Version, Model] | None:
    """Of those that have been live, since the others did not pass the gate."""
    for deployment in registry.deployments(tx):
        if version := registry.find_version(tx, deployment.version):
            with suppress(UnreadableFit):
                return version, load_model(tx, version)
    return None


def _replace(tx: Transaction, process: Process, live: Version, other: Version | None, problem: str) -> None:
    reason = f"version {live.version} cannot be loaded"
    pinned = any(each.pinned for each in registry.deployments(tx, 1))
    # A pin would keep the retrained model out.
    if other or pinned:
        registry.add_deployment(tx, (other or live).version, reason, actor="caseward")
    request = f"unreadable {live.version} {tx.clock.isoformat()}"
    if not open_retraining(tx) and not tx.first(RETRAININGS, request=request):
        add_retraining(tx, request, reason, even_under_baseline(process))

    title = f"{reason}; " + (f"version {other.version} is live" if other else "no other can take its place")
    details = [f"The cause: {problem}.", "A retraining has been asked for."]
    details += [] if other else ["Until it is done, the last predictions stay as they are."]
    details += ["The pin has been lifted."] if pinned else []
    outbox.raise_alert(tx, Alert(f"unreadable {live.version}", tx.clock, "model", "critical", title, details))
