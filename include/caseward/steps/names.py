"""Names in the process file that no event has. A model trained with one would look like any other."""

from collections.abc import Callable, Sequence

from caseward.cases.renaming import new_column_names
from caseward.errors import UserError
from caseward.features import needed_columns
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.process.settings import nearest
from caseward.store import arrivals, events
from caseward.store.connection import Transaction

SAMPLED_CASES = 200


def unknown_column(tx: Transaction, process: Process) -> str | None:
    named = {process.columns.in_frame(name): ("features", name) for name in needed_columns(process)}
    named |= {name: ("predict", name) for name in indicator_for(process).columns}
    old_of = new_column_names(process)

    def columns(case_ids: Sequence[str] | None) -> set[str]:
        return {old_of.get(name, name) for name in events.column_names(tx, case_ids)}

    known = _enough_of(tx, columns, lambda found: found >= named.keys())
    for key, name in (named[column] for column in named if column not in known):
        return f"{key}: no event has the column '{name}'; {nearest(name, sorted(known))}"
    return None


def unknown_activity(tx: Transaction, process: Process) -> str | None:
    if not (awaited := process.awaited_activities):
        return None
    wanted = {name.strip().casefold() for name in awaited}
    wanted |= {new.casefold() for new, old in process.renamed.activities.items() if old.casefold() in wanted}

    def occurs(found: set[str]) -> bool:
        return not wanted.isdisjoint(map(str.casefold, found))

    if occurs(known := _enough_of(tx, lambda case_ids: events.activity_names(tx, case_ids), occurs)):
        return None
    hint = nearest(awaited[0], sorted(known))
    return f"no event has the activity '{awaited[0]}'; {hint if len(hint) < 300 else 'check its spelling'}"


def refuse(process: Process, problem: str | None) -> None:
    if problem:
        raise UserError(f"the process file of {process.name}: {problem}")


def _enough_of(
    tx: Transaction, names: Callable[[Sequence[str] | None], set[str]], suffices: Callable[[set[str]], bool]
) -> set[str]:
    """From a few cases. All events are searched only for a name that those lack."""
    found = names(arrivals.latest_active(tx, SAMPLED_CASES))
    return found if suffices(found) else names(None)
