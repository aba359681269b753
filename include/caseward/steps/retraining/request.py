"""Which retraining is to run: the one that a trigger asked for, or a person's."""

from typing import Any

from pydantic import ValidationError

from caseward.errors import UserError
from caseward.process import Process
from caseward.steps.cases import advance
from caseward.steps.names import refuse, unknown_activity, unknown_column
from caseward.store import retrainings
from caseward.store.connection import Store


def pending(store: Store, process: Process) -> int | None:
    with store.reading(process.name) as tx:
        return retrainings.open_retraining_id(tx)


def request_by_hand(store: Store, process: Process, request: str, actor: str, **settings: Any) -> int:
    """`request` names the asking, so that it can be repeated. `settings` replace those of `update`."""
    changes = {name: value for name, value in settings.items() if value not in (None, "")}
    try:
        process.updated_by(**changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None
    with store.changing(process.name) as tx:
        if earlier := retrainings.requested_as(tx, request):
            return earlier
        advance(tx, process, tx.clock)
        refuse(process, unknown_column(tx, process) or unknown_activity(tx, process))
        if unfinished := retrainings.open_retraining_id(tx):
            retrainings.finish(tx, unfinished, "replaced by a retraining by hand")
        return retrainings.add_retraining(tx, request, f"by hand: {actor}", changes)
