"""Commands that show what is stored."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from caseward.cli.common import (
    JsonOption,
    LimitOption,
    ProcessArgument,
    open_store,
    print_facts,
    print_json,
    print_table,
    process_named,
)

ON_SCREEN = 30


def status(
    process: ProcessArgument,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 if the scheduled runs have stopped.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Show the state in one screen."""
    settings = process_named(process)

    from caseward.steps.status import status, stoppages

    with open_store() as store, store.reading(settings.name) as tx:
        facts = status(tx, settings)
        if check:
            facts["stopped"] = stoppages(tx, settings, datetime.now(UTC))
    (print_json if json else _print_status)(facts)
    if facts.get("stopped"):
        raise typer.Exit(1)


def _print_status(facts: dict[str, Any]) -> None:
    verdicts, forecast = facts.pop("verdicts"), facts.pop("forecast")
    print_facts(facts)
    for table in (_only(verdicts, "trigger", "state", "summary"), forecast):
        if table:
            print()
            print_table(table)


def cases(process: ProcessArgument, limit: LimitOption = None, json: JsonOption = False) -> None:
    """List the open cases, the most at risk first. Without --json, the first 30 that are undecided."""
    settings = process_named(process)

    from caseward.store.cases import list_open_cases

    with open_store() as store, store.reading(settings.name) as tx:
        rows = list_open_cases(tx)
    if json:
        return print_json(rows[:limit])
    undecided = [row for row in rows if not row["certain"]]
    interval = ("low", "high") if any(row["low"] is not None for row in undecided) else ("predicted",)
    listed = undecided[: limit or ON_SCREEN]
    print_table(_only(listed, "case", "prediction", *interval, "last_activity", "model", "reasons"))
    return print(
        f"{len(rows):,} open cases, of which {len(rows) - len(undecided):,} have a certain outcome "
        "and are listed only with --json."
    )


def models(process: ProcessArgument, json: JsonOption = False) -> None:
    """List the model versions."""
    settings = process_named(process)

    from caseward.store.registry import list_versions

    with open_store() as store, store.reading(settings.name) as tx:
        rows = list_versions(tx)
    _show(rows, json, "version", "as_of", "deployed", "pinned", "strategy", "cases", "verdict", "reason")


def alerts(process: ProcessArgument, json: JsonOption = False) -> None:
    """List the alerts that were raised."""
    settings = process_named(process)

    from caseward.store.outbox import list_alerts

    with open_store() as store, store.reading(settings.name) as tx:
        rows = list_alerts(tx)
    _show(rows, json, "as_of", "kind", "delivery", "title")


def incidents(process: ProcessArgument, limit: LimitOption = None, json: JsonOption = False) -> None:
    """List the incidents, the latest first. With --json, each has its findings."""
    settings = process_named(process)

    from caseward.store.incidents import list_incidents

    with open_store() as store, store.reading(settings.name) as tx:
        rows = [asdict(incident) for incident in list_incidents(tx, limit)]
    _show(rows, json, "id", "kind", "opened_at", "closed_at", "acknowledged_by", "title")


def breaks(process: ProcessArgument, json: JsonOption = False) -> None:
    """List the periods in which the feed was not as its history led one to expect."""
    settings = process_named(process)
    from caseward.store.feed import list_breaks

    with open_store() as store, store.reading(settings.name) as tx:
        rows = [each.as_json() for each in list_breaks(tx)]
    _show(rows, json, "id", "title", "accepted_by")


def accuracy(process: ProcessArgument, json: JsonOption = False) -> None:
    """List measured and estimated accuracy by day and subgroup. Without --json, each one's latest."""
    settings = process_named(process)

    from caseward.store.accuracy_series import series

    with open_store() as store, store.reading(settings.name) as tx:
        rows = series(tx, subgroup=None)
    if json:
        return print_json(rows)
    latest = {(row["subgroup"], row["measured"] is None): row for row in rows}
    return print_table([latest[key] for key in sorted(latest)], empty="Nothing has been measured yet.")


def _show(rows: list[dict[str, Any]], json: bool, *on_screen: str) -> None:
    if json:
        print_json(rows)
    else:
        print_table(_only(rows, *on_screen), empty="There are none.")


def _only(rows: list[dict[str, Any]], *keys: str) -> list[dict[str, Any]]:
    return [{key: row[key] for key in keys} for row in rows]
