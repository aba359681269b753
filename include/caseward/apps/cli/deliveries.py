"""Commands about deliveries and their bad rows."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from caseward.apps.cli.common import open_store, process_named, reading
from caseward.apps.cli.options import JsonOption, LimitOption, LogArgument, ProcessArgument
from caseward.apps.cli.output import note, print_facts, print_json, show

ExportOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write them to a new CSV file, to correct and deliver.")
]


def batches(process: ProcessArgument, limit: LimitOption = None, json: JsonOption = False) -> None:
    """List the deliveries, the latest first, and what became of their rows."""
    settings = process_named(process)

    from caseward.events.store.batches import list_batches
    from caseward.log.expectations import Result

    with reading(settings) as tx:
        rows = list_batches(tx, limit)
    for row in () if json else rows:
        failed = [Result(**result) for result in row["expectations"] if not result["success"]]
        row["reason"] = row["reason"] or [result.failure for result in failed]
    counts = ("stored", "corrected", "duplicates", "rejected")
    show(rows, json, "batch", "as_of", "file", "status", *counts, "reason")


def quarantine(
    process: ProcessArgument, limit: LimitOption = None, export: ExportOption = None, json: JsonOption = False
) -> None:
    """List the bad rows, each with its file, line and reason."""
    settings = process_named(process)

    from caseward.events.store.quarantine import list_quarantined

    with reading(settings) as tx:
        rows = list_quarantined(tx, limit)
    if export is None:
        return show(rows, json, "file", "line", "reason")

    from caseward.log.mending import export_bad_rows

    export_bad_rows(export, rows, settings.columns)
    note(f"Correct the rows in {export}, then put it in the inbox or use `caseward deliver`.")
    return (print_json if json else print_facts)({"exported": len(rows)})


def deliver(process: ProcessArgument, log: LogArgument, json: JsonOption = False) -> None:
    """Store one file, whatever the process's source. Its events count from the next run."""
    settings = process_named(process)

    from caseward.events.sources.files import deliver_by_hand

    with open_store() as store:
        batch = deliver_by_hand(store, settings, log, datetime.now(UTC))
    (print_json if json else print_facts)(asdict(batch))
