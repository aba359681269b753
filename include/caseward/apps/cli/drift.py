"""`caseward drift`: when the process in a log changed, and what changed."""

from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caseward.apps.cli.common import process_named
from caseward.apps.cli.options import JsonOption, LogArgument
from caseward.apps.cli.output import print_json, shown
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.monitoring.change_points import ChangePoint

MOST_SHOWN = 5


class Detector(StrEnum):
    scan = "scan"
    bose = "bose"


def drift(
    log: LogArgument,
    process: Annotated[
        str | None,
        typer.Option("--process", metavar="PROCESS", help="Says how to read the log. XES needs none."),
    ] = None,
    detector: Annotated[Detector, typer.Option(help="Caseward's own, or pm4py's.")] = Detector.scan,
    as_json: JsonOption = False,
) -> None:
    """Find where the process changed, and what changed."""
    from caseward.cases.history import History, timestamps
    from caseward.log.reading import XES_COLUMNS, read_events
    from caseward.monitoring.change_points import find_change_points
    from caseward.monitoring.change_points.scan import FEWEST_CASES
    from caseward.monitoring.change_points.timeline import Timeline

    try:
        events = read_events(log, process_named(process).columns if process else XES_COLUMNS, only=())
    except UserError as error:
        if process or not log.is_file() or ".xes" in log.name.lower():
            raise
        raise UserError(f"{error}\nA log that is not XES needs --process, to name its columns.") from None
    if events.empty:
        raise UserError(f"{log} holds no events that can be read; `caseward check` shows why")

    history = History.of(events, events["time"].max(), complete=None)
    points, timeline = find_change_points(history, detector), Timeline.of(history)
    cases, examined, watched = len(history.case_ids), len(timeline), None
    if examined >= FEWEST_CASES and timeline.warm_at < timeline.started_at[-1]:
        first, last = timestamps(timeline.started_at[timeline.started_at > timeline.warm_at][[0, -1]])
        watched = {"from": first, "to": last}
    if as_json:
        found = [_as_data(point) for point in points]
        print_json({"change_points": found, "cases": cases, "examined": examined, "watched": watched})
        return

    for point in points:
        print(f"{shown(point.time)} UTC, after {point.case_index:,} cases")
        for line in point.in_words(MOST_SHOWN):
            print(f"  {shown(line)}")
    if watched:
        print(
            f"Changes found: {len(points)}, from {shown(watched['from'])} to {shown(watched['to'])} UTC. "
            f"Of {cases:,} cases, the last {cases - examined:,} are too young to compare."
        )
    elif not points:
        print(f"Too little data to judge. Cases: {cases:,}; old enough to compare: {examined:,}.")


def _as_data(point: "ChangePoint") -> dict[str, Any]:
    differences = [asdict(found) | {"change": found.change} for found in point.differences]
    return asdict(point) | {"description": point.describe(), "differences": differences}
