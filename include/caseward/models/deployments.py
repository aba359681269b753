"""What a person does to the live model: roll back, pin, unpin."""

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.models import registry
from caseward.models.registry import Deployment
from caseward.models.retrainings import open_retraining
from caseward.models.scoring import score_cases
from caseward.models.serving import load_model
from caseward.process import Process
from caseward.timeline import facts
from caseward.timeline.facts import NEW_LIVE_VERSION, OF_THE_LIVE_MODEL, Kind
from caseward.timeline.wording import words


def roll_back(
    store: Store, process: Process, actor: str, to: int | None = None, seen: int | None = None
) -> int:
    """Puts `to` live, or else the version that was live before. A pin moves along with it."""
    with store.acting(process.name, process.target) as tx:
        live = _live(tx)
        number = registry.version_live_before(tx, live.version) if to is None else to
        if number is None:
            raise UserError(f"{process.title}: no version was live before version {live.version}")
        _change(tx, process, number, live.pinned, actor, seen)
        return number


def promote(
    store: Store, process: Process, actor: str, to: int | None = None, seen: int | None = None
) -> int:
    """Puts a version live on a person's word: the latest, unless another is named."""
    with store.acting(process.name, process.target) as tx:
        live, latest = _live(tx), registry.latest_version(tx)
        number = to or (latest or live).version
        _change(tx, process, number, live.pinned, actor, seen, forwards="promoted")
        return number


def set_pin(
    store: Store,
    process: Process,
    actor: str,
    pinned: bool,
    version: int | None = None,
    seen: int | None = None,
) -> int:
    """A pinned version stays live until it is unpinned. It is the live one unless another is named."""
    with store.acting(process.name, process.target) as tx:
        number = _live(tx).version if version is None else version
        _change(tx, process, number, pinned, actor, seen)
        return number


def put_live(tx: Transaction, process: Process, number: int, reason: str, actor: str, pinned: bool) -> None:
    version = registry.find_version(tx, number)
    if version is None:
        raise UserError(
            f"{process.title} has no version {number} for what it now predicts; `caseward models` lists them"
        )
    load_model(tx, version)  # a damaged one must not go live
    before = facts.position(tx)
    deployment = registry.add_deployment(tx, number, reason, actor, pinned)
    score_cases(tx, process)
    pins = [words(each) for each in facts.since(tx, before, (Kind.PINNED, Kind.UNPINNED))]
    key = f"deployment {deployment.id}"
    if pins and not facts.since(tx, before, NEW_LIVE_VERSION):
        alert = Alert(key, tx.clock, "pin", "info", pins[0])
    else:
        title = f"version {number} is live: {reason} by {actor}"
        alert = Alert(key, tx.clock, "deployment", "info", title, [f"With that, {each}." for each in pins])
    outbox.raise_alert(tx, alert)


def _change(
    tx: Transaction,
    process: Process,
    number: int,
    pinned: bool,
    actor: str,
    seen: int | None,
    forwards: str | None = None,
) -> None:
    """`seen` is the position of the timeline on the person's page. They must not undo what came later."""
    live = _live(tx)
    if (number, pinned) == (live.version, live.pinned):
        return
    if seen is not None and (unseen := facts.since(tx, seen, OF_THE_LIVE_MODEL)):
        raise UserError(f"since you opened the page, {words(unseen[0])}. Look at it again first")
    if (retraining := open_retraining(tx)) and retraining.version == number:
        raise UserError(f"version {number} has not had its final fit; wait until its retraining has ended")
    if number == live.version:
        reason = "pinned" if pinned else "unpinned"
    elif number < live.version:
        reason = f"rolled back from version {live.version}"
    else:
        reason = forwards or f"put in the place of version {live.version}"
    put_live(tx, process, number, reason, actor, pinned)


def _live(tx: Transaction) -> Deployment:
    if live := registry.live_deployment(tx):
        return live
    raise UserError(f"{tx.state.name} has no live model yet; `caseward status` says what it waits for")
