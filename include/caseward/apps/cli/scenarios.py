"""Commands that rank expert scenarios, and that help to write them."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caseward.apps.cli.common import reading, target_named
from caseward.apps.cli.options import JsonOption, ProcessArgument, TargetOption, parse_time
from caseward.apps.cli.output import note, print_json, print_table, shown
from caseward.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from caseward.process import Process
    from caseward.scenarios.retrospective import Past

app = typer.Typer(help="Name the cause of a drift.", no_args_is_help=True)
OptionalLog = Annotated[
    Path | None, typer.Argument(metavar="[LOG]", help="An event log. Without it, the stored cases.")
]
MOST_STORED_CASES = 50_000


@app.command()
def rank(
    scenarios: Annotated[Path, typer.Argument(metavar="SCENARIOS", help="A scenario file.")],
    training: Annotated[Path, typer.Option(metavar="TABLE", help="The model's training data.")],
    window: Annotated[Path, typer.Option(metavar="TABLE", help="Recent rows with the same columns.")],
    threshold: Annotated[
        float | None, typer.Option(help="The odds that a scenario needs. Default: as for a process.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="Chooses the season.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank scenarios on any model's feature tables, as CSV or Parquet. Needs no database."""
    from caseward.process.scenarios import THRESHOLD, load_scenarios
    from caseward.scenarios.identification import identify

    threshold = THRESHOLD if threshold is None else threshold
    described, time = load_scenarios(scenarios), parse_time(as_of, "--as-of") if as_of else None
    found = identify(_read_table(training), _read_table(window), described, threshold=threshold, time=time)
    if as_json:
        print_json(found.as_json())
        return
    print(shown(found.verdict))
    for line in (*found.moved, *found.notes):
        print(f"  {shown(line)}")
    print()
    others = {"(something else)": found.posterior_other, "(no change)": found.posterior_unchanged}
    posteriors = {ranked.name: ranked.posterior for ranked in found.ranking} | others
    print_table([{"scenario": name, "probability": each} for name, each in posteriors.items()])


@app.command()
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

    from caseward.scenarios.checking import review
    from caseward.scenarios.responses.comparing import usual_table
    from caseward.scenarios.terms import Terms

    terms = Terms.used_in(settings.described)
    if log:
        past = _past(settings, log)
        training = past.table(past.cases, terms)
    else:
        with reading(settings) as tx:
            training = usual_table(tx, settings)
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


@app.command()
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


def _read_table(path: Path) -> "pd.DataFrame":
    import pyarrow as pa

    from caseward.log.formats import read_raw
    from caseward.log.raw import Hints
    from caseward.log.values import as_attribute

    parts = []
    for rows in read_raw(path, Hints()):
        for index, problem in rows.malformed.items():
            raise UserError(f"{path}, line {rows.lines[index]}: {problem}")
        parts.append(rows.table)
    if not parts:
        raise UserError(f"{path} has no rows")
    table = pa.concat_tables(parts, promote_options="default")
    columns = [
        as_attribute(column.combine_chunks(), None) if column.type == pa.string() else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names).to_pandas()
