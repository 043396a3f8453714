"""Markdown tables and SVG plots. The same figures always give the same bytes, and a plot's text stays text."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#009e73", "#0072b2", "#56b4e9", "#d55e00", "#cc79a7")
MARKERS = "os^Dv"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sherd",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
}


@dataclass
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    # Chooses the colour and the marker, so that a contender looks the same in every plot.
    look: int
    # Labelled places on the x axis. Only a timeline shows them.
    events: dict[str, float] = field(default_factory=dict)


def number(value: float) -> str:
    """Three significant digits, or all of the whole part."""
    decimals = 2 - math.floor(math.log10(value)) if value > 0 else 0
    return f"{value:,.{max(decimals, 0)}f}"


def times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:#.2g}x" if 0.0001 <= ratio < 0.995 else f"{number(ratio)}x"


def size(count: int) -> str:
    if count % 1000 == 0:
        return f"{count // 1000} KB"
    return f"{count // 1024} KiB" if count % 1024 == 0 else f"{count} B"


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(cells)} |" for cells in (heads, *rows))
    return "\n".join([first, "|---" * len(heads) + "|", *others])


def tick(value: float, _position: int) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:g}"


def svg(figure: Figure) -> str:
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = out.getvalue()
    # A tenth of a point is finer than a screen shows.
    text = re.sub(r' (d|x|y|transform)="[^"]*"', lambda found: re.sub(r"(\.\d)\d+", r"\1", found[0]), text)
    return re.sub(r"\s+", " ", text[text.index("<svg") :]).replace("> <", "><").strip() + "\n"


def curves(x_label: str, y_label: str, lines: Sequence[Series], logarithmic_y: bool = True) -> str:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 3), layout="constrained")
        axes = figure.subplots()
        for line in lines:
            xs, ys = [x for x, _ in line.points], [y for _, y in line.points]
            axes.plot(xs, ys, label=line.name, color=COLOURS[line.look], marker=MARKERS[line.look])
        axes.set(xlabel=x_label, ylabel=y_label, xscale="log", yscale="log" if logarithmic_y else "linear")
        if logarithmic_y:
            low, high = axes.get_ylim()
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
        else:
            axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(tick))
            axis.set_minor_locator(NullLocator())
        figure.legend(loc="outside right upper")
        return svg(figure)


def bars(panels: dict[str, dict[str, float]]) -> str:
    """Side by side, each on a scale of its own. All have the same names."""
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 2.2), layout="constrained")
        (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (label, values) in zip(row, panels.items(), strict=True):
            drawn = axes.barh(list(values), list(values.values()), color=COLOURS[1])
            axes.bar_label(drawn, [number(value) for value in values.values()], padding=3)
            axes.set(xlabel=label, xticks=[], xmargin=0.25)
            axes.grid(False)
        row[0].invert_yaxis()
        return svg(figure)


def timelines(x_label: str, y_label: str, lines: Sequence[Series]) -> str:
    """A panel for each. The burst after an outage is cut off, or it would flatten the rest."""
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6.4, 0.5 + 1.15 * len(lines)), layout="constrained")
        for line, (axes,) in zip(lines, figure.subplots(len(lines), sharex=True, squeeze=False), strict=True):
            xs, ys = [x for x, _ in line.points], [y for _, y in line.points]
            top = 2 * max(sum(ys) / len(ys), 1)
            axes.plot(xs, ys, color=COLOURS[line.look])
            axes.set_title(line.name, loc="left", fontsize=9)
            axes.set_ylim(-top / 30, top)
            axes.grid(False)
            axes.yaxis.set_major_formatter(FuncFormatter(tick))
            for event, at in line.events.items():
                axes.axvline(at, color="#777777", linewidth=0.7, linestyle=":")
                axes.annotate(event, (at, top), (-2, 0), textcoords="offset points", ha="right", va="top", fontsize=7)
        figure.supxlabel(x_label, fontsize=9)
        figure.supylabel(y_label, fontsize=9)
        return svg(figure)
