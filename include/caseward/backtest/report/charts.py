"""Plotly charts as HTML fragments. No user's text goes into them, since Plotly reads tags."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd
import plotly.graph_objects as go

from caseward.models.strategies import STRATEGIES

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = dict(
    zip(STRATEGIES, ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00"), strict=False)
)
GREY = "#777777"


def over_time(scores: Mapping[str, pd.Series], drifts: Sequence[datetime], measure: str) -> str:
    figure = _lines(scores)
    for number, time in enumerate(drifts, 1):
        figure.add_vline(time, line={"color": GREY, "width": 1, "dash": "dash"})
        figure.add_annotation(x=time, y=1, yref="paper", yanchor="bottom", text=str(number), showarrow=False)
    return _html(figure, "update", measure)


def by_length(scores: Mapping[str, pd.Series], measure: str) -> str:
    return _html(_lines(scores).update_xaxes(type="category"), "events so far", measure)


def calibration(curves: Mapping[str, pd.Series], is_number: bool) -> str:
    top = max([1.0, *(curve.index.max() for curve in curves.values() if len(curve))])
    figure = _lines(curves).add_shape(
        type="line", x0=0, y0=0, x1=top, y1=top, line={"color": GREY, "width": 1}
    )
    titles = (
        ("predicted", "true (median)") if is_number else ("predicted probability", "share that came true")
    )
    return _html(figure, *titles)


def heat_map(squares: pd.DataFrame, measure: str, lower_is_better: bool) -> str:
    updates = [f"{time:%Y-%m-%d %H:%M}" for time in squares.index]
    places = list(range(len(updates)))
    figure = go.Figure(
        go.Heatmap(
            z=squares.to_numpy().tolist(),
            colorscale="Viridis",
            reversescale=lower_is_better,
            colorbar={"title": measure},
            hoverongaps=False,
            hovertemplate="%{z:.3f}<extra></extra>",
        )
    )
    every = 1 + len(places) // 12
    ticks = {
        "tickvals": places[::every],
        "ticktext": [time[:10] for time in updates[::every]],
        "showgrid": False,
        "zeroline": False,
    }
    figure.update_xaxes(ticks).update_yaxes(ticks, autorange="reversed")
    return _html(figure, "interval", "model trained at")


def cost(seconds: Mapping[str, float]) -> str:
    bars = go.Bar(
        x=list(seconds), y=list(seconds.values()), marker_color=[COLOURS.get(name, GREY) for name in seconds]
    )
    return _html(go.Figure(bars), "", "CPU seconds of training")


def _lines(series: Mapping[str, pd.Series]) -> go.Figure:
    return go.Figure(
        [
            go.Scatter(
                x=values.index.tolist(),
                y=values.tolist(),
                name=name,
                mode="lines+markers",
                line={"color": COLOURS.get(name, GREY), "dash": "solid" if name in STRATEGIES else "dot"},
            )
            for name, values in series.items()
        ]
    )


def _html(figure: go.Figure, x: str, y: str) -> str:
    figure.update_layout(
        template="plotly_white", margin={"t": 24, "r": 16, "b": 48}, xaxis_title=x, yaxis_title=y
    )
    return figure.to_html(
        full_html=False, include_plotlyjs=False, default_height=380, config={"displayModeBar": False}
    )
