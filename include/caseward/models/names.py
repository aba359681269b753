"""Names in the process file that no event has. A model trained with one would look like any other."""

from collections.abc import Callable, Sequence

from caseward.cases.events import events_of
from caseward.cases.renaming import new_column_names, with_old_names
from caseward.cases.store import latest_active, latest_cases
from caseward.db.connection import Transaction
from caseward.errors import UserError
from caseward.models.features import needed_columns
from caseward.process import Process
from caseward.process.settings import nearest
from caseward.targets import indicator_for

SAMPLED_CASES = 200


def unknown_column(tx: Transaction, process: Process) -> str | None:
    named = {process.columns.in_frame(name): ("features", name) for name in needed_columns(process)}
    named |= {name: ("predict", name) for name in indicator_for(process).columns}
    old_of = new_column_names(process)

    def columns(case_ids: Sequence[str] | None) -> set[str]:
        return {old_of.get(name, name) for name in events_of(tx).columns(case_ids)}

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

    if occurs(known := _enough_of(tx, events_of(tx).activities, occurs)):
        return None
    hint = nearest(awaited[0], sorted(known))
    return f"no event has the activity '{awaited[0]}'; {hint if len(hint) < 300 else 'check its spelling'}"


def reopened_cases(tx: Transaction, process: Process) -> str | None:
    """An edit of `complete` that leaves out how many of the stored cases have ended."""
    cases = latest_cases(tx, 25 * SAMPLED_CASES, "last_activity", "last_event_at", "completed_at")
    ended = cases[cases["completed_at"] == cases["last_event_at"]].rename(
        columns={"last_activity": "activity"}
    )
    listed = [name.strip().casefold() for name in process.live_completion.endings]
    ends = with_old_names(process, ended)["activity"]
    if not listed or 3 * len(left_out := ends[~ends.str.casefold().isin(listed)]) <= len(ends):
        return None
    return (
        f"complete: {len(left_out):,} cases ended with '{left_out.mode()[0]}', and would be open again; "
        "keep it in the list, or map its new name under `renamed`"
    )


def unknown_name(tx: Transaction, process: Process) -> str | None:
    return unknown_column(tx, process) or unknown_activity(tx, process)


def refuse(process: Process, problem: str | None) -> None:
    if problem:
        raise UserError(f"the process file of {process.title}: {problem}")


def _enough_of(
    tx: Transaction, names: Callable[[Sequence[str] | None], set[str]], suffices: Callable[[set[str]], bool]
) -> set[str]:
    """From a few cases. All events are searched only for a name that those lack."""
    found = names(latest_active(tx, SAMPLED_CASES)["case_id"].tolist())
    return found if suffices(found) else names(None)
