"""Plotly figures, as the plain dictionaries that plotly.js draws."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from oofstack.common.arrays import Array

Chart = dict[str, Any]
GUIDE = {
    "mode": "lines",
    "line": {"color": "#9aa3ad", "dash": "dot", "width": 1},
    "hoverinfo": "skip",
}


def text(value: object) -> str:
    """Plotly reads tags in any label."""
    return html.escape(str(value), quote=False)


def numbers(values: Iterable[float] | Array) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in values]


def chart(
    title: str, traces: Sequence[Mapping[str, Any]], x: str = "", y: str = "", **layout: Any
) -> Chart:
    axes = {
        name: {"title": {"text": text(label)}, "automargin": True, "zeroline": False}
        | layout.pop(name, {})
        for name, label in (("xaxis", x), ("yaxis", y))
    }
    named = sum("name" in trace for trace in traces)
    return {"title": title, "data": traces, "layout": {"showlegend": named > 1, **axes, **layout}}


def points(
    x: Iterable[float], y: Iterable[float], mode: str = "markers", **style: Any
) -> dict[str, Any]:
    return {"type": "scatter", "mode": mode, "x": numbers(x), "y": numbers(y), **style}


def guide(x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    return points(x, y) | GUIDE | {"showlegend": False}


def bars(title: str, amounts: Mapping[str, float], x: str, most: int = 20) -> Chart | None:
    if not amounts:
        return None
    shown = list(amounts.items())[:most]
    names = [text(name) for name, _ in shown]
    short = [text(name if len(name) <= 44 else f"{name[:43]}…") for name, _ in shown]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": numbers(amount for _, amount in shown),
        "y": names,
    }
    axis = {"type": "category", "autorange": "reversed", "tickvals": names, "ticktext": short}
    return chart(title, [trace], x, yaxis=axis, height=max(220, 90 + 21 * len(shown)))


def one_of(title: str, charts: Mapping[str, Chart | None]) -> Chart | None:
    """Charts of one trace each, with a menu to choose between them."""
    found = {name: each for name, each in charts.items() if each}
    if not found:
        return None
    traces = [each["data"][0] | {"visible": not at} for at, each in enumerate(found.values())]
    buttons = [
        {
            "label": text(name),
            "method": "update",
            "args": [
                {"visible": [other == name for other in found]},
                {"yaxis": each["layout"]["yaxis"]},
            ],
        }
        for name, each in found.items()
    ]
    menu = {"buttons": buttons, "x": 1, "y": 1, "xanchor": "right", "yanchor": "bottom"}
    layout = next(iter(found.values()))["layout"] | {"updatemenus": [menu]}
    return {"title": title, "data": traces, "layout": layout}


def heatmap(
    title: str, table: Array, labels: Sequence[str], cells: str, x: str = "", y: str = ""
) -> Chart:
    names = [text(label) for label in labels]
    trace = {
        "type": "heatmap",
        "z": [numbers(row) for row in table],
        "x": names,
        "y": names,
        "colorscale": [[0, "#f4f8fc"], [1, "#1f5fa8"]],
        "texttemplate": cells if len(names) <= 12 else "",
    }
    return chart(
        title,
        [trace],
        x,
        y,
        xaxis={"type": "category"},
        yaxis={"type": "category", "autorange": "reversed"},
        height=int(np.clip(130 + 13 * len(names), 360, 950)),
    ) | {"wide": len(names) > 25}
