"""Commands on expert scenarios."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caseward.apps.cli.common import JsonOption, parse_time, print_json, print_table, shown
from caseward.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(help="Name the cause of a drift.", no_args_is_help=True)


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
    from caseward.scenarios.identification import identify, in_figures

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
    rows = [
        {
            "scenario": ranked.name,
            "posterior": ranked.posterior,
            "against_no_change": in_figures(ranked.log_bayes_factor),
            "against_best_rival": in_figures(ranked.log_odds),
            "in_words": ranked.evidence,
        }
        for ranked in found.ranking
    ]
    print_table(rows, empty="The file holds no scenarios.")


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
