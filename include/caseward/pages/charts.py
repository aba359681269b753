"""Charts as Plotly's JSON. A colour such as `--accent` is looked up in the theme by the page's script."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from caseward.indicators.aggregate import PeriodFigure
from caseward.indicators.protocol import Task
from caseward.monitoring.incidents import Incident
from caseward.pages.rendering import day
from caseward.store.connection import Row

Chart = dict[str, Any]
LONGEST_LABEL = 28


def label(text: str) -> str:
    """Plotly reads tags in a label, and wraps no line."""
    lines = textwrap.wrap(text, LONGEST_LABEL, max_lines=3, placeholder="…")
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def accuracy(series: Sequence[Row], deployments: Iterable[Row], incidents: Iterable[Incident]) -> Chart:
    measured = [row for row in series if row["measured"] is not None]
    estimated = [row for row in series if row["estimated"] is not None]
    first = series[0]["day"]
    traces = [
        *_band(measured, "day"),
        _line(measured, "day", "measured", name="Measured", line={"color": "--accent", "width": 2.5}),
        _line(estimated, "day", "estimated", name="Estimated", line={"color": "--muted", "dash": "dot"}),
    ]
    versions = {row["as_of"].date(): row["version"] for row in reversed(list(deployments))}
    marks = [_mark(at, f"v{version}", "--muted", 0) for at, version in versions.items() if at >= first]
    marks += [
        _mark(each.since.date(), label(each.kind), "--warning", 1 + place % 2)
        for place, each in enumerate(incidents)
        if each.since.date() >= first
    ]
    return _chart(
        traces,
        xaxis={"type": "date", "tickformat": "%-d %b", "hoverformat": "%-d %b %Y"},
        yaxis={"hoverformat": ".2f", "rangemode": "tozero"},
        shapes=[shape for shape, _ in marks],
        annotations=[text for _, text in marks],
        hovermode="x unified",
    )


def forecast(figures: Sequence[PeriodFigure], task: Task) -> Chart:
    bars = {
        "type": "bar",
        "x": [day(each.start) for each in figures],
        "y": [each.expected for each in figures],
        "marker": {"color": ["--plain" if each.decided == each.cases else "--accent" for each in figures]},
        "error_y": {
            "array": [each.high - each.expected for each in figures],
            "arrayminus": [each.expected - each.low for each in figures],
            "color": "--text",
            "thickness": 1,
        },
        "hoverinfo": "x+y",
    }
    numbers = {"tickformat": ".0%"} if task == "yes_no" else {"hoverformat": ".1f", "ticksuffix": " d"}
    return _chart([bars], xaxis={"type": "category"}, yaxis=numbers, bargap=0.55, showlegend=False)


def predictions(rows: Sequence[Row], task: Task) -> Chart:
    style = {"name": "Predicted", "mode": "lines+markers", "line": {"color": "--accent", "width": 2.5}}
    numbers = (
        {"hoverformat": ".1f", "ticksuffix": " d", "rangemode": "tozero"}
        if task == "number"
        else {"tickformat": ".0%", "range": [-0.04, 1.04]}
    )
    traces = [*_band(rows, "as_of"), _line(rows, "as_of", "prediction", **style)]
    return _chart(traces, xaxis={"type": "date"}, yaxis=numbers, showlegend=False, hovermode="x unified")


def distributions(labels: Sequence[str], training: Sequence[float], recent: Sequence[float]) -> Chart:
    # By position, since two long labels may be cut to the same text.
    places = list(range(len(labels)))
    bars = [
        {"type": "bar", "name": name, "x": places, "y": shares, "marker": {"color": colour}}
        for name, shares, colour in (("Training", training, "--plain"), ("Recent", recent, "--accent"))
    ]
    return _chart(
        [bar | {"hoverinfo": "y+name"} for bar in bars],
        xaxis={"tickvals": places, "ticktext": [label(text) for text in labels]},
        yaxis={"tickformat": ".0%"},
        bargap=0.3,
    )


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
    place = {"y": 0, "yshift": 18 * row - 14, "xanchor": "right"} if row else {"y": 1}
    note = {"x": x, "yref": "paper", "yanchor": "bottom", "showarrow": False, "font": {"color": colour}}
    return shape | {"layer": "below"}, note | place | {"text": text}
