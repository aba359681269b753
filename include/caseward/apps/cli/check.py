"""caseward check"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caseward import user_code
from caseward.apps.cli.common import process_named
from caseward.apps.cli.options import JsonOption, LogArgument, ProcessArgument
from caseward.apps.cli.output import note, print_facts, print_json, print_table, shown
from caseward.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from caseward.log.judging import Verdict
    from caseward.log.parsing import Chunk
    from caseward.log.summary import Summary
    from caseward.process import Process

ExportOption = Annotated[Path | None, typer.Option(metavar="CSV", help="Write the events as they were read.")]


def check(
    process: ProcessArgument, log: LogArgument, export: ExportOption = None, json: JsonOption = False
) -> None:
    """Read and validate a log, and store nothing."""
    from caseward.process.shape import TIDY
    from caseward.targets import indicator_for

    settings = process_named(process)
    for path in settings.import_paths:
        user_code.load(path)
    if export and export.exists() and log.exists() and export.samefile(log):
        raise UserError(f"--export: {export} is the log itself; name another file")
    required = list(settings.monitoring.subgroups)
    for each in settings.each_target():
        required += [*each.features.case, *each.features.event, *sorted(indicator_for(each).columns)]
    renamed = set(map(settings.columns.in_frame, settings.renamed.columns.values()))
    required = [name for name in dict.fromkeys(required) if settings.columns.in_frame(name) not in renamed]
    summary, frames, verdict = _read(settings, log, required, keep_events=bool(export))
    results = [result for result, _ in verdict.results]
    held = [result.failure for result in results if result.action == "hold"]
    if summary.rejected > settings.source.hold_above * (summary.events + summary.rejected):
        held.append(f"{summary.rejected:,} of its rows are bad")
    if export:
        _export(frames, export)

    facts = {
        "events": summary.events,
        "cases": len(summary.cases),
        "activities": len(summary.activities),
        "first": summary.first,
        "last": summary.last,
        "rejected": summary.rejected,
        "held": bool(held),
    }
    unknown = (text for each in settings.each_target() for text in unknown_activities(each, summary))
    warnings = list(dict.fromkeys(unknown)) + [
        f"'{value}' in '{name}' is kept as text, as its comma could mark decimals or thousands; "
        "set columns.decimal to ',' or '.'"
        for name, value in summary.doubtful_numbers.items()
    ]
    if settings.columns.shape != TIDY and not summary.events + summary.rejected:
        warnings.append("it gives no event; if it has rows, check the columns and values under columns.shape")
    warnings += [f"a run would hold it, as {cause}" for cause in held]
    warnings += [result.failure for result in results if result.action == "warn"]
    if json:
        lists = {"first_rejected": summary.first_rejected, "expectations": list(map(asdict, results))}
        print_json(facts | lists | {"warnings": warnings})
    else:
        print_facts(facts)
        if summary.rejected:
            print("\nThe first rejected rows:")
            print_table([{"line": row["line"], "reason": row["reason"]} for row in summary.first_rejected])
    for warning in warnings:
        note(f"Warning: {log}: {shown(warning)}")


def _read(
    process: "Process", log: Path, required: list[str], keep_events: bool
) -> tuple["Summary", list["pd.DataFrame"], "Verdict"]:
    import numpy as np
    import pandas as pd

    from caseward.log.judging import Judge
    from caseward.log.reading import read_chunks
    from caseward.log.shaping.assembly import assembled
    from caseward.log.summary import Summary

    columns = process.columns

    def summed_up(chunks: Iterable["Chunk"]) -> tuple[Summary, list["pd.DataFrame"]]:
        summary, frames, is_whole = Summary(), [], columns.shape.needs_all_rows
        for chunk in chunks:
            summary.reject(chunk.rejected)
            frames += [chunk.events] * (keep_events or is_whole)
            if not is_whole:
                summary.add(chunk.events)
        if is_whole and frames:
            frames = [assembled(pd.concat(frames, ignore_index=True), columns)]
            summary.add(frames[0])
        return summary, frames

    def judged(chunk: "Chunk") -> "Chunk":
        judge.add(chunk.good, chunk.events)
        return chunk

    judge = Judge(columns, process.expectations)
    summary, frames = summed_up(map(judged, read_chunks(log, columns, required)))
    verdict = judge.verdict()
    if len(bad := verdict.rejected["line"]):  # They were counted as events, so count again.
        summary, frames = summed_up(
            each.keeping(~np.isin(each.lines, bad)) for each in read_chunks(log, columns)
        )
        summary.reject(verdict.rejected)
    return summary, frames, verdict


def unknown_activities(process: "Process", summary: "Summary") -> list[str]:
    from caseward.process.automaton import automaton_of
    from caseward.process.settings import nearest

    predict = process.predict
    named = {
        "complete.activities": process.complete.activities if process.complete else (),
        "complete.once": process.complete.once if process.complete else (),
        "predict.activity": predict.activity or (),
        "predict.duration": (*predict.duration.until, *predict.duration.paused_in)
        if predict.duration
        else (),
        "predict.rule": automaton_of(predict.rule).activities if predict.rule else (),
    }
    warnings = []
    for key, activities in named.items():
        for name in summary.lacks(activities) if summary.events else ():
            hint = nearest(name, sorted(summary.activities))
            hint = hint if len(hint) < 300 else "check its spelling"
            warnings.append(f"the activity '{name}' ({key}) does not occur; {hint}")
    return warnings


def _export(frames: Sequence["pd.DataFrame"], path: Path) -> None:
    from caseward.log.export import event_rows, write_csv

    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, event_rows(frames))
    except OSError as error:
        raise UserError(f"--export: {path} cannot be written: {error.strerror}") from None
