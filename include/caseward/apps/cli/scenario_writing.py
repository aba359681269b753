"""Commands that help an expert write scenarios."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caseward.apps.cli.common import (
    JsonOption,
    ProcessArgument,
    TargetOption,
    note,
    print_json,
    reading,
    shown,
    target_named,
)
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.process import Process
    from caseward.scenarios.retrospective import Past

OptionalLog = Annotated[
    Path | None, typer.Argument(metavar="[LOG]", help="An event log. Without it, the stored cases.")
]
MOST_STORED_CASES = 50_000


def check(
    process: ProcessArgument,
    log: OptionalLog = None,
    cases: Annotated[int, typer.Option(min=10, help="How many cases an event will be judged on.")] = 200,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Validate the scenarios, show what each prior implies, and name those that look the same."""
    settings = target_named(process, target)
    if not settings.described:
        raise UserError(f"{settings.name} has no scenarios; `caseward scenarios suggest` drafts some")

    from caseward.monitoring.drift.store import drift_tables
    from caseward.scenarios.checking import review
    from caseward.scenarios.terms import Terms

    terms = Terms.used_in(settings.described)
    if log:
        past = _past(settings, log)
        training = past.table(past.cases, terms)
    else:
        with reading(settings) as tx:
            tables = drift_tables(tx, settings, terms.columns, terms.activities, terms.prediction)
        training = tables.training if tables else None
    found = review(settings, training, cases)
    if json:
        print_json(asdict(found))
    else:
        for name, implied in found.implications.items():
            print(shown(name), *(f"  {shown(line)}" for line in implied), sep="\n")
        alike = [f"{cases:,} cases could not tell '{one}' from '{other}'" for one, other in found.confusable]
        for warning in (*found.warnings, *alike):
            print(f"Warning: {shown(warning)}")
    if found.errors:
        raise UserError("\n".join(f"{process}: {error}" for error in found.errors))


def suggest(
    process: ProcessArgument, log: OptionalLog = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Find past drops in accuracy, and draft a scenario for each from the features that moved."""
    drops = list(_past(target_named(process, target), log).drops())
    if json:
        print_json([asdict(drop) for drop in drops])
        return
    for drop in drops:
        print(
            f"# In {drop.cases:,} cases from {drop.since:%Y-%m-%d} to {drop.until:%Y-%m-%d}, "
            f"the {drop.measure} rose from {drop.before:.3g} to {drop.after:.3g}."
        )
        print(drop.scenario or "# No feature moved with it, so no scenario could see it coming.\n")
    if not drops:
        note("A model trained on the first cases would have had no clear drop in accuracy.")


def _past(process: "Process", log: Path | None) -> "Past":
    from caseward.cases.store import latest_cases
    from caseward.models.histories import load_history, read_log, whole_history
    from caseward.scenarios.retrospective import Past

    if log:
        return Past(process, whole_history(process, read_log(process, log)))
    with reading(process) as tx:
        return Past(
            process, load_history(tx, process, latest_cases(tx, MOST_STORED_CASES)["case_id"].tolist())
        )
