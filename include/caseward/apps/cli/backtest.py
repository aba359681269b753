"""`caseward backtest`: which strategy, window and triggers suit this log?"""

import os
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from caseward.apps.cli.check import unknown_activities
from caseward.apps.cli.common import target_named
from caseward.apps.cli.options import JsonOption, LogArgument, ProcessArgument, TargetOption, parse_every
from caseward.apps.cli.output import note, print_json, print_table, shown, with_progress
from caseward.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from caseward.backtest.days import Days
    from caseward.process import Process

SHOWN = {"binary": ("f1", "auc"), "regression": ("mae", "coverage"), "multiclass": ("accuracy",)}


def backtest(
    process: ProcessArgument,
    log: LogArgument,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The time between runs. Default: 20 runs.")
    ] = None,
    train: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="The paper's protocol: cases in a training.")
    ] = None,
    step: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The paper's protocol: cases between two updates.")
    ] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A strategy to try; repeat it. Default: all six.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="PARQUET", help="Write every prediction.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="With --train and --step: write a report.")
    ] = None,
    policies: Annotated[
        bool, typer.Option("--policies", help="Compare only when to retrain, for one strategy.")
    ] = False,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Compare ways to update the model on a past log. Needs no database."""
    settings, names = target_named(process, target), _strategies(strategy)
    taken = {log.resolve(): "the log itself", Path(process).resolve(): "the process file"}
    for option, path in (("--predictions", predictions), ("--report", report)):
        if path:
            _check_output(option, path, taken)
            taken[path.resolve()] = f"the file of {option}"
    if bool(train) != bool(step) or (train and every) or (report and not train):
        raise UserError("give --train and --step together, with no --every; --report needs them")
    if policies and (predictions or report or len(strategy or ()) > 1):
        raise UserError("--policies takes at most one --strategy, and no --predictions or --report")
    span = parse_every(every) if every else None
    events = _read(settings, log)
    if policies:
        chosen = settings.updated_by(strategy=names[0]) if strategy else settings
        _compare_policies(chosen, events, span, train, step, json)
    elif train and step:
        _by_protocol(settings, events, names, train, step, predictions, report, log.name, json)
    else:
        _by_days(settings, events, names if strategy else None, span, predictions, json)


def _by_days(
    process: "Process",
    events: "pd.DataFrame",
    names: list[str] | None,
    every: timedelta | None,
    out: Path | None,
    json: bool,
) -> None:
    from caseward.backtest.days import POLICIES, days_predictions, other_windows, recommend_update

    policies = {
        name: process.updated_by(triggers=POLICIES[name]) for name in ("every 90d", "accuracy or drift")
    }
    groups = {
        "strategies": {name: process.updated_by(strategy=name) for name in names or _strategies(None)},
        "windows": {} if names else other_windows(process, events["case"].nunique()),
        "policies": {} if names else policies,
    }
    days, runs = _run_days(process, events, ChainMap(*reversed(groups.values())), every)
    found = {group: {name: days.summary(name) for name in variants} for group, variants in groups.items()}
    advice = recommend_update(days, process, groups)
    if out:
        days_predictions(days, groups["strategies"]).to_parquet(out, index=False)
    if json:
        return print_json({"runs": runs, **found, "recommended": advice})
    listed = ("skill", *SHOWN[days.task], "retrainings", "alerts")
    for group, heading in zip(found.values(), ("strategy", "window", "triggers"), strict=True):
        print_table([{heading: name, **{key: row.get(key) for key in listed}} for name, row in group.items()])
        print(end="\n" * bool(group))
    return print(f"{advice['reason']}\n\n{advice['settings']}")


def _compare_policies(
    process: "Process",
    events: "pd.DataFrame",
    every: timedelta | None,
    train: int | None,
    step: int | None,
    json: bool,
) -> None:
    from caseward.backtest.days import POLICIES

    if train and step:  # A run for each `step` cases, on average.
        process = process.updated_by(window=train)
        every = max(
            (events["time"].max() - events["time"].min()) * step / events["case"].nunique(), timedelta(1)
        )
    periodic = {
        name: {"periodic": {"every": span}} for name, span in (("never", "36500d"), ("every step", "1s"))
    }
    variants = {name: process.updated_by(triggers=each) for name, each in (periodic | POLICIES).items()}
    days, _ = _run_days(process, events, variants | {"process file": process}, every)
    rows = {name: days.summary(name) for name in (*variants, "process file")}
    if json:
        # Only undecided cases are judged.
        policies = {name: row | {"undecided": row} for name, row in rows.items()}
        return print_json({"strategy": process.update.strategy, "policies": policies})
    listed = ("retrainings", "alerts", "skill", *SHOWN[days.task])
    return print_table(
        [{"policy": name, **{key: row.get(key) for key in listed}} for name, row in rows.items()]
    )


def _run_days(
    process: "Process", events: "pd.DataFrame", variants: Mapping[str, "Process"], every: timedelta | None
) -> tuple["Days", int]:
    from caseward.backtest.days import Days, runs_of

    days, times = Days(process, events, variants), runs_of(events, every)
    days.run(with_progress(times, "Backtesting"))
    return days, len(times)


def _by_protocol(
    process: "Process",
    events: "pd.DataFrame",
    names: list[str],
    train: int,
    step: int,
    predictions: Path | None,
    report: Path | None,
    log_name: str,
    json: bool,
) -> None:
    from caseward.backtest.protocol import Backtest
    from caseward.backtest.results import recommend, summary, write_predictions
    from caseward.models.histories import whole_history

    test = Backtest(process, whole_history(process, events), train, step, names)
    rounds = list(with_progress(test.rounds(), "Backtesting", len(test.intervals)))
    strategies, advice = summary(test, rounds), recommend(test, rounds)
    if predictions:
        write_predictions(test, rounds, predictions)
    if report:
        from caseward.backtest.report import write_report

        note(f"Writing {report}")
        write_report(test, rounds, log_name, report)
    if json:
        print_json(
            {"intervals": len(rounds), "strategies": strategies, "recommended": advice and asdict(advice)}
        )
        return
    print_table([_row(name, found, SHOWN[test.indicator.task]) for name, found in strategies.items()])
    if advice and len(names) > 1:
        print(f"\n{advice.reason}\n\n{advice.settings}")


def _strategies(asked: list[str] | None) -> list[str]:
    from caseward.process.code import is_import_path
    from caseward.process.settings import nearest
    from caseward.process.update import StrategyName

    known = get_args(StrategyName)
    for name in asked or ():
        if name not in known and not is_import_path(name):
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


def _read(process: "Process", log: Path) -> "pd.DataFrame":
    from caseward.models.histories import read_log

    events = read_log(process, log)
    for doubt in _doubts(process, events):
        note(f"Warning: {log}: {shown(doubt)}")
    return events


def _doubts(process: "Process", events: "pd.DataFrame") -> list[str]:
    """A misspelt activity or value gives scores that look like a result."""
    from caseward.log.summary import Summary
    from caseward.models.histories import whole_history
    from caseward.targets import indicator_on

    history = whole_history(process, events)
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
