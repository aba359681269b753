"""Charts as Plotly's JSON. A colour such as `--accent` is looked up in the theme by the page's script."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from caseward.apps.pages.rendering import period
from caseward.db.connection import Row
from caseward.process.predict import Period
from caseward.targets.aggregate import PeriodFigure
from caseward.targets.protocol import Task

Chart = dict[str, Any]
LONGEST_LABEL = 28


def label(text: str) -> str:
    """Plotly reads tags in a label, and wraps no line."""
    lines = textwrap.wrap(text, LONGEST_LABEL, max_lines=3, placeholder="…")
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def accuracy(series: Sequence[Row], deployments: Iterable[Row], changes: Iterable[tuple[date, str]]) -> Chart:
    """`changes` says when each incident began, and what it was."""
    measured = [row for row in series if row["measured"] is not None]
    estimated = [row for row in series if row["estimated"] is not None]
    first = series[0]["day"]
    traces = [
        *_band(measured, "day"),
        _line(measured, "day", "measured", name="Measured", line={"color": "--accent", "width": 2.5}),
        _line(measured, "day", "baseline", name="Baseline", line={"color": "--warning", "width": 1}),
        _line(estimated, "day", "estimated", name="Estimated", line={"color": "--muted", "dash": "dot"}),
    ]
    versions = {row["as_of"].date(): row["version"] for row in reversed(list(deployments))}
    marks = [_mark(at, f"v{version}", "--muted", 0) for at, version in versions.items() if at >= first]
    marks += [
        _mark(at, label(text), "--warning", 1 + place % 3)
        for place, (at, text) in enumerate(changes)
        if at >= first
    ]
    return _chart(
        traces,
        xaxis={"type": "date", "tickformat": "%-d %b", "hoverformat": "%-d %b %Y"},
        yaxis={"hoverformat": ".2f", "rangemode": "tozero"},
        shapes=[shape for shape, _ in marks],
        annotations=[text for _, text in marks],
        hovermode="x unified",
    )


def forecast(figures: Sequence[PeriodFigure], task: Task, per: Period) -> Chart:
    bars = {
        "type": "bar",
        "x": [period(each.start, per) for each in figures],
        "y": [each.expected for each in figures],
        "marker": {"color": ["--plain" if each.decided == each.cases else "--accent" for each in figures]},
        "error_y": {
            "array": [each.high - each.expected for each in figures],
            "arrayminus": [each.expected - each.low for each in figures],
            "color": "--text",
            "thickness": 1.5,
            "width": 0,
        },
        "hoverinfo": "x+y",
    }
    numbers = {"tickformat": ".0%"} if task == "binary" else {"hoverformat": ".1f", "ticksuffix": " d"}
    return _chart([bars], xaxis={"type": "category"}, yaxis=numbers, bargap=0.55, showlegend=False)


def predictions(rows: Sequence[Row], task: Task) -> Chart:
    style = {"name": "Predicted", "mode": "lines+markers", "line": {"color": "--accent", "width": 2.5}}
    numbers = (
        {"hoverformat": ".1f", "ticksuffix": " d", "rangemode": "tozero"}
        if task == "regression"
        else {"tickformat": ".0%", "range": [-0.04, 1.04]}
    )
    traces = [*_band(rows, "as_of"), _line(rows, "as_of", "prediction", **style)]
    return _chart(traces, xaxis={"type": "date"}, yaxis=numbers, showlegend=False, hovermode="x unified")


def distributions(labels: Sequence[str], training: Sequence[float], recent: Sequence[float]) -> Chart:
    # By position, since two long labels may be cut to the same text.
    places, names = list(range(len(labels))), [label(text) for text in labels]
    bars = [
        {"type": "bar", "name": name, "x": shares, "y": places, "marker": {"color": colour}}
        for name, shares, colour in (("Training", training, "--plain"), ("Recent", recent, "--accent"))
    ]
    return _chart(
        [bar | {"orientation": "h", "hoverinfo": "x+name"} for bar in bars],
        xaxis={"tickformat": ".0%", "showgrid": True, "gridcolor": "--line"},
        yaxis={"tickvals": places, "ticktext": names, "autorange": "reversed", "showgrid": False},
        bargap=0.3,
        margin={"t": 0, "r": 12, "b": 8, "l": 8},
        height=90 + len(names) * (26 + 14 * max(name.count("<br>") for name in names)),
    )


def expectations(by_scenario: Mapping[str, Row], leader: str | None) -> Chart:
    """One statistic: as it was, as it is, and as each scenario expects it. A mean has histograms too."""
    seen = next(iter(by_scenario.values()))
    rows = [("Training", seen["before"], Row(), "--plain"), ("Recent", seen["after"], Row(), "--accent")]
    rows += [
        (name, each["centre"], each, "--second" if name == leader else "--muted")
        for name, each in by_scenario.items()
    ]
    traces = [
        {"x": [value], "y": [-place], "mode": "markers", "marker": {"size": 10, "color": colour}}
        | {"hoverinfo": "x"}
        | (_reach(expected, colour) if expected else {})
        for place, (_, value, expected, colour) in enumerate(rows)
    ]
    across = {"y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    now = {"type": "line", "x0": seen["after"], "x1": seen["after"]}
    shapes = [across | now | {"line": {"color": "--accent", "width": 1, "dash": "dot"}}]
    shapes += [
        across
        | {"type": "rect", "x0": each["low"], "x1": each["high"], "line": {"width": 0}}
        | {"fillcolor": colour, "opacity": 0.1}
        for _, _, each, colour in rows
        if each
    ]
    names = {
        "tickvals": [-place for place in range(len(rows))],
        "ticktext": [label(name) for name, *_ in rows],
        "range": [0.5 - len(rows), 0.5],
        "showgrid": False,
    }
    numbers = {"tickformat": ".0%"} if seen["statistic"] == "share" else {"hoverformat": ".3~g"}
    layout: Chart = {"xaxis": numbers, "yaxis": names, "shapes": shapes, "showlegend": False}
    # Two or three bars say no more than their mean, and would squeeze the estimates.
    if seen["statistic"] == "mean" and len(seen["recent"]) > 3:
        traces += [_histogram(seen, "training", "--plain"), _histogram(seen, "recent", "--accent")]
        names["domain"], numbers["anchor"] = [0.5, 1], "y2"
        layout |= {"yaxis2": {"domain": [0, 0.45], "visible": False, "fixedrange": True}, "bargap": 0.15}
    return _chart(traces, **layout)


def _reach(expected: Row, colour: str) -> Chart:
    above, below = expected["high"] - expected["centre"], expected["centre"] - expected["low"]
    return {"error_x": {"array": [above], "arrayminus": [below], "color": colour, "thickness": 2}}


def _histogram(seen: Row, sample: str, colour: str) -> Chart:
    middles = [(left + right) / 2 for left, right in pairwise(seen["edges"])]
    bars = {"type": "bar", "x": middles, "y": seen[sample], "yaxis": "y2", "marker": {"color": colour}}
    return bars | {"hovertemplate": f"%{{y:.0%}} of the {sample} cases<extra></extra>"}


def _chart(traces: list[Chart], **layout: Any) -> Chart:
    return {"data": traces, "layout": layout}


def _line(rows: Sequence[Row], x: str, y: str, **style: Any) -> Chart:
    mode = "lines" if len(rows) > 2 else "lines+markers"
    return {"x": [row[x].isoformat() for row in rows], "y": [row[y] for row in rows], "mode": mode} | style


def _band(rows: Sequence[Row], x: str) -> list[Chart]:
    edge = {"mode": "lines", "line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
    return [_line(rows, x, "low", **edge), _line(rows, x, "high", fill="tonexty", fillcolor="--band", **edge)]


def _mark(at: date, text: str, colour: str, row: int) -> tuple[Chart, Chart]:
    """A vertical line, and its label above the chart or in one of the rows at its foot."""
    x, line = at.isoformat(), {"color": colour, "width": 1, "dash": "dash" if row else "solid"}
    shape = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}
    place = {"y": 0, "yshift": 18 * row - 14, "xanchor": "right", "xshift": -2} if row else {"y": 1}
    note = {"x": x, "yref": "paper", "yanchor": "bottom", "showarrow": False, "font": {"color": colour}}
    note["bgcolor"] = "--card"
    return shape | {"layer": "below"}, note | place | {"text": text}
