"""`caseward backtest`: which strategy suits this log?"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from caseward.cli.check import unknown_activities
from caseward.cli.common import (
    JsonOption,
    LogArgument,
    ProcessArgument,
    note,
    print_json,
    print_table,
    process_named,
    shown,
    with_progress,
)
from caseward.cli.importing import light_imports
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.cases.history import History
    from caseward.process import Process

SHOWN = {"yes_no": ("f1", "auc"), "number": ("mae", "coverage"), "category": ("accuracy",)}


def backtest(
    process: ProcessArgument,
    log: LogArgument,
    train: Annotated[
        int, typer.Option(min=2, metavar="N", help="Cases in the first training, and in a window.")
    ],
    step: Annotated[int, typer.Option(min=1, metavar="N", help="Cases that end between two updates.")],
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A strategy to try; repeat it. Default: all six.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="PARQUET", help="Write a row per strategy and predicted event.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report with charts.")
    ] = None,
    policies: Annotated[
        bool, typer.Option("--policies", help="Compare when to retrain instead, for one strategy.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Compare the updating strategies on a past log. Needs no database."""
    with light_imports():
        settings, names = process_named(process), _strategies(strategy)
        taken = {log.resolve(): "the log itself", Path(process).resolve(): "the process file"}
        for option, path in (("--predictions", predictions), ("--report", report)):
            if path:
                _check_output(option, path, taken)
                taken[path.resolve()] = f"the file of {option}"
        from caseward.backtest.results import recommend, summary, write_predictions
        from caseward.backtest.run import Backtest

    if policies:
        if predictions or report or len(names if strategy else ()) > 1:
            raise UserError("--policies takes at most one --strategy, and no --predictions or --report")
        _compare_policies(
            settings, log, train, step, names[0] if strategy else settings.update.strategy, json
        )
        return
    test = Backtest(settings, _read(settings, log), train, step, names)
    rounds = list(with_progress(test.rounds(), "Backtesting", len(test.intervals)))
    strategies, advice = summary(test, rounds), recommend(test, rounds)
    if predictions:
        write_predictions(test, rounds, predictions)
    if report:
        from caseward.backtest.report import write_report

        note(f"Writing {report}")
        write_report(test, rounds, log.name, report)

    if json:
        print_json(
            {"intervals": len(rounds), "strategies": strategies, "recommended": advice and asdict(advice)}
        )
        return
    print_table([_row(name, found, SHOWN[test.indicator.task]) for name, found in strategies.items()])
    if advice and len(names) > 1:
        print(f"\n{advice.reason}\n\n{advice.settings}")


def _compare_policies(
    process: "Process", log: Path, train: int, step: int, strategy: str, json: bool
) -> None:
    from caseward.backtest.policies import NAMES, compare_policies
    from caseward.indicators import indicator_for

    compared = compare_policies(process, _read(process, log), train, step, strategy)
    rows = list(with_progress(compared, "Backtesting", len(NAMES)))
    if json:
        return print_json({"strategy": strategy, "policies": {row.pop("policy"): row for row in rows}})
    measures = SHOWN[indicator_for(process).task]
    return print_table(
        [
            {key: row.get(key) for key in ("policy", "retrainings", "alerts", *measures)}
            | {f"undecided {measures[0]}": row["undecided"].get(measures[0])}
            for row in rows
        ]
    )


def _strategies(asked: list[str] | None) -> list[str]:
    from caseward.process.settings import nearest
    from caseward.process.update import StrategyName

    known = get_args(StrategyName)
    for name in asked or ():
        if name not in known:
            raise UserError(f"--strategy: '{name}' is not a strategy; {nearest(name, known)}")
    return list(dict.fromkeys(asked or known))


def _check_output(option: str, path: Path, taken: dict[Path, str]) -> None:
    """Before the work, so that a slip in the name costs neither the run nor the log."""
    if path.resolve() in taken:
        raise UserError(f"{option}: {path} is {taken[path.resolve()]}; give another name")
    if (
        path.is_dir()
        or not path.parent.is_dir()
        or not os.access(path if path.exists() else path.parent, os.W_OK)
    ):
        raise UserError(f"{option}: {path} cannot be written; give a file in a folder that you can write to")


def _read(process: "Process", log: Path) -> "History":
    from caseward.cases.history import History
    from caseward.features import needed_columns
    from caseward.indicators import indicator_for
    from caseward.log.reading import read_events

    of_indicator = [column.removesuffix(" (attribute)") for column in sorted(indicator_for(process).columns)]
    needed = [*needed_columns(process), *of_indicator, *process.monitoring.subgroups]
    events = read_events(log, process.columns, needed, process.expectations)
    if events.empty:
        raise UserError(f"{log}: it holds no events; `caseward check` shows why")
    history = History.of(events, events["time"].max().to_pydatetime(), process.complete)
    for doubt in _doubts(process, history):
        note(f"Warning: {log}: {shown(doubt)}")
    return history


def _doubts(process: "Process", history: "History") -> list[str]:
    """A misspelt activity or value gives scores that look like a result."""
    from caseward.features.indicator import indicator_on
    from caseward.log.summary import Summary

    activities = set(history.codes("activity")[1])
    doubts = unknown_activities(process, Summary(len(history.events), activities=activities))
    indicator = indicator_on(history, process)
    outcomes = indicator.outcomes(history).value
    if (outcomes == 1).any() != (outcomes == 0).any():
        which = "every" if (outcomes == 1).any() else "no"
        doubts.append(f"'{indicator.describe()}' holds for {which} case, so the scores say nothing")
    return doubts


def _row(name: str, found: dict[str, Any], measures: tuple[str, ...]) -> dict[str, Any]:
    return {
        "strategy": name,
        **{measure: found.get(measure) for measure in measures},
        f"undecided {measures[0]}": found["undecided"].get(measures[0]),
        "trainings": found["trainings"],
        "training_rows": found["training_rows"],
    }
