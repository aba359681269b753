"""What a person does to the live model: roll back, pin, unpin."""

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.models import registry
from caseward.models.registry import Deployment
from caseward.models.scoring import score_cases
from caseward.models.serving import load_model
from caseward.process import Process


def roll_back(store: Store, process: Process, actor: str, to: int | None = None) -> int:
    """Puts `to` live, or else the version that was live before. A pin moves along with it."""
    with store.changing(process.name, process.target) as tx:
        live = _live(tx)
        number = registry.version_live_before(tx, live.version) if to is None else to
        if number is None:
            raise UserError(f"{process.title}: no version was live before version {live.version}")
        if number != live.version:
            put_live(tx, process, number, f"rolled back from version {live.version}", actor, live.pinned)
        return number


def promote(store: Store, process: Process, actor: str, to: int | None = None) -> int:
    """Puts a version live on a person's word: the latest, unless another is named."""
    with store.changing(process.name, process.target) as tx:
        live, latest = _live(tx), registry.latest_version(tx)
        number = to or (latest or live).version
        if number != live.version:
            put_live(tx, process, number, "promoted", actor, live.pinned)
        return number


def set_pin(store: Store, process: Process, actor: str, pinned: bool, version: int | None = None) -> int:
    """A pinned version stays live until it is unpinned. It is the live one unless another is named."""
    with store.changing(process.name, process.target) as tx:
        live = _live(tx)
        number = live.version if version is None else version
        if (number, pinned) != (live.version, live.pinned):
            put_live(tx, process, number, "pinned" if pinned else "unpinned", actor, pinned)
        return number


def put_live(tx: Transaction, process: Process, number: int, reason: str, actor: str, pinned: bool) -> None:
    version = registry.find_version(tx, number)
    if version is None:
        raise UserError(
            f"{process.title} has no version {number} for what it now predicts; `caseward models` lists them"
        )
    load_model(tx, version)  # a damaged one must not go live
    live = registry.live_deployment(tx)
    kind = "pin" if live and live.version == number else "deployment"
    deployment = registry.add_deployment(tx, number, reason, actor, pinned)
    score_cases(tx, process)
    title = f"version {number} {'was' if kind == 'pin' else 'is live:'} {reason} by {actor}"
    outbox.raise_alert(tx, Alert(f"deployment {deployment.id}", tx.clock, kind, "info", title))


def _live(tx: Transaction) -> Deployment:
    if live := registry.live_deployment(tx):
        return live
    raise UserError(f"{tx.state.name} has no live model yet; `caseward status` says what it waits for")
