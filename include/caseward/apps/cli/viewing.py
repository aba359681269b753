"""Commands that show what is stored."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from caseward.apps.cli.common import process_named, reading, target_named
from caseward.apps.cli.options import JsonOption, LimitOption, ProcessArgument, TargetOption
from caseward.apps.cli.output import only, print_facts, print_json, print_table, show, shown

ON_SCREEN = 30


def status(
    process: ProcessArgument,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with status 1 if the scheduled runs have stopped.")
    ] = False,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Show the state in one screen for each target."""
    from caseward.engine.status import status, stoppages

    settings = target_named(process, target) if target else process_named(process)
    with reading(settings) as tx:
        found = []
        for each in [settings] if target else settings.each_target():
            stopped = {"stopped": stoppages(tx.on(each.target), each, datetime.now(UTC))} if check else {}
            found.append(status(tx.on(each.target), each) | stopped)
    if json:
        print_json(found[0] | {"targets": {each["target"]: each for each in found}})
    for number, facts in enumerate(() if json else found):
        print(end="\n" * bool(number))
        _print_status(facts)
    if any(facts.get("stopped") for facts in found):
        raise typer.Exit(1)


def _print_status(facts: dict[str, Any]) -> None:
    verdicts, forecast = facts.pop("verdicts"), facts.pop("forecast")
    timeline = only(facts.pop("timeline"), "at", "what")
    reviewed = facts.pop("review")
    print_facts(facts)
    if reviewed:
        print("", *map(shown, reviewed["words"]), sep="\n")
    for table in (only(verdicts, "trigger", "state", "summary"), forecast, timeline):
        if table:
            print()
            print_table(table)


def cases(
    process: ProcessArgument, limit: LimitOption = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """List the open cases, the most at risk first. Without --json, the first 30 that are undecided."""
    from caseward.engine.at_risk import Search, count_groups
    from caseward.models.predictions import list_open_cases

    settings = target_named(process, target)
    with reading(settings) as tx:
        if json:
            return print_json(list_open_cases(tx, limit))
        listed = list_open_cases(tx, limit or ON_SCREEN, undecided=True)
        counts = count_groups(tx, settings, Search(), ("all", "certain"))
    interval = ("low", "high") if any(row["low"] is not None for row in listed) else ("predicted",)
    dates = [name for name in ("deadline", "expected_at") if any(row[name] for row in listed)]
    print_table(only(listed, "case", "prediction", *interval, *dates, "last_activity", "model", "reasons"))
    return print(
        f"{counts['all']:,} open cases, of which {counts['certain']:,} have a certain outcome "
        "and are listed only with --json."
    )


def models(process: ProcessArgument, target: TargetOption = None, json: JsonOption = False) -> None:
    """List the model versions."""
    from caseward.models.registry import list_versions

    settings = target_named(process, target)
    with reading(settings) as tx:
        rows = list_versions(tx)
    show(rows, json, "version", "as_of", "deployed", "pinned", "strategy", "cases", "verdict", "reason")


def alerts(process: ProcessArgument, target: TargetOption = None, json: JsonOption = False) -> None:
    """List the alerts that were raised."""
    from caseward.alerts.outbox import list_alerts

    settings = target_named(process, target) if target else process_named(process)
    with reading(settings, whole=not target) as tx:
        rows = list_alerts(tx)
    show(rows, json, "as_of", *["target"] * (len(settings.targets) > 1), "kind", "delivery", "title")


def incidents(
    process: ProcessArgument, limit: LimitOption = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """List the incidents, the latest first. With --json, each has its findings."""
    from caseward.monitoring.store import list_incidents

    settings = target_named(process, target) if target else process_named(process)
    with reading(settings, whole=not target) as tx:
        names = {each.id: each.name for each in tx.targets}
        rows = [asdict(each) | {"target": names.get(each.target_id)} for each in list_incidents(tx, limit)]
    several = ["target"] * (len(settings.targets) > 1)
    show(rows, json, "id", *several, "kind", "opened_at", "closed_at", "acknowledged_by", "title")


def breaks(process: ProcessArgument, json: JsonOption = False) -> None:
    """List the periods in which the feed was not as its history led one to expect."""
    from caseward.feed.store import BREAKS

    settings = process_named(process)
    with reading(settings) as tx:
        rows = [each.as_json() for each in tx.find(BREAKS)]
    show(rows, json, "id", "title", "accepted_by")


def accuracy(process: ProcessArgument, target: TargetOption = None, json: JsonOption = False) -> None:
    """List measured and estimated accuracy by day and subgroup. Without --json, each one's latest."""
    from caseward.monitoring.accuracy.store import accuracy_series

    settings = target_named(process, target)
    with reading(settings) as tx:
        rows = accuracy_series(tx)
    if json:
        return print_json(rows)
    latest = {(row["subgroup"], row["measured"] is None): row for row in rows}
    return print_table([latest[key] for key in sorted(latest)], empty="Nothing has been measured yet.")
