"""A backtest as one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from caseward.backtest.protocol import Backtest, Round, mean_scores, scores_by_interval
from caseward.backtest.report import charts, studies
from caseward.backtest.results import recommend, summary
from caseward.cases.history import timestamps
from caseward.models.leakage import find_leakage
from caseward.models.metrics import HEADLINE, LOWER_IS_BETTER, lift
from caseward.monitoring.change_points import find_change_points
from caseward.monitoring.process_map import maps_around

TITLES = {"f1": "F1", "mae": "mean error in days", "accuracy": "accuracy"}


def write_report(backtest: Backtest, rounds: Sequence[Round], log_name: str, path: Path) -> None:
    task, names = backtest.indicator.task, list(backtest.tracks)
    measure = HEADLINE[task]
    title, found, aged = TITLES[measure], summary(backtest, rounds), studies.age_only(backtest)
    drifts = find_change_points(backtest.history)
    runs = {name: (rounds, name) for name in names} | {"age only": (aged, "non_cumulative")}
    pooled = {label: studies.pooled(backtest, *run) for label, run in runs.items()}
    starts = timestamps(np.array([each.interval.start for each in rounds]))
    over_time = {
        label: pd.Series(scores_by_interval(played, name, undecided=True).get(measure), dtype=float)
        .reindex(range(len(rounds)))
        .set_axis(starts)
        for label, (played, name) in runs.items()
    }
    windowed = next((name for name in ("non_cumulative", "ensemble") if name in names), names[-1])

    pages = Environment(
        loader=ChoiceLoader([PackageLoader(__name__, "."), PackageLoader("caseward.monitoring", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    page = pages.get_template("report.html").render(
        backtest=backtest,
        log_name=log_name,
        task=task,
        measure=measure,
        title=title,
        intervals=len(rounds),
        certain_share=np.concatenate([each.labels.certain for each in rounds]).mean(),
        advice=recommend(backtest, rounds),
        strategies=found,
        age_only=mean_scores(aged, "non_cumulative")
        | {"undecided": mean_scores(aged, "non_cumulative", True)},
        lift=lift,
        forecast_errors={label: studies.forecast_error(backtest, *run) for label, run in runs.items()},
        leaks=find_leakage(backtest.process, backtest.history, rounds[-1].interval.ended),
        drifts=drifts,
        maps=maps_around(backtest.history, [drift.time for drift in drifts]),
        windowed=windowed,
        plotly=get_plotlyjs(),
        over_time=charts.over_time(over_time, [drift.time for drift in drifts], title),
        heat_map=charts.heat_map(
            studies.ageing(backtest, rounds, windowed), title, measure in LOWER_IS_BETTER
        ),
        by_length=charts.by_length(
            {label: studies.by_prefix_length(backtest, rows) for label, rows in pooled.items()}, title
        ),
        calibration=charts.calibration(
            {name: studies.calibration(backtest, pooled[name]) for name in names}, task == "regression"
        ),
        cost=charts.cost({name: found[name]["training_cpu_seconds"] for name in names}),
    )
    path.write_text(page, encoding="utf-8")
