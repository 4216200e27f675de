"""Drawing a figure with Matplotlib. A name is never read as mathematics, even with a $ in it."""

from __future__ import annotations

import textwrap
from typing import Any

from sapwood.extras import install_line
from sapwood.report.figures import TEXT_SIZE, Axis, Band, Chart, Diagram, Figure, Line

try:
    from matplotlib import pyplot
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Rectangle
except ModuleNotFoundError as error:
    message = f"Plots need Matplotlib. Install it: {install_line('plot')}"
    raise ModuleNotFoundError(message, name=error.name) from None

_COLOURS = {"model": "#c8571b", "data": "#2a6fb0", "faint": "#8a8f98", "aside": "#c2182b"}
_COLOURS |= {"rival1": "#1a8a5a", "rival2": "#8a4fc0", "rival3": "#a08400"}
_PIXELS_PER_INCH, _POINTS_PER_INCH = 96, 72
_CHART_INCHES, _TITLE_LETTERS = (5.6, 4.0), 64
_TITLE_INCHES, _INCHES_PER_LETTER = 0.45, 0.08
_PLAIN: dict[str, Any] = {"parse_math": False}


def draw(figure: Figure, ax: Any = None) -> Any:
    """Draw on the given axes, or in a new figure, and return the axes."""
    ax = ax or pyplot.subplots(figsize=_inches(figure), layout="constrained")[1]
    title = (
        textwrap.fill(figure.title, _TITLE_LETTERS) if isinstance(figure, Chart) else figure.title
    )
    ax.set_title(title, loc="left", fontsize=10, **_PLAIN)
    if isinstance(figure, Chart):
        _chart(figure, ax)
    else:
        _diagram(figure, ax)
    return ax


def _inches(figure: Figure) -> tuple[float, float]:
    if isinstance(figure, Chart):
        return _CHART_INCHES
    width = max(figure.width / _PIXELS_PER_INCH, _INCHES_PER_LETTER * len(figure.title))
    return width + 0.2, figure.height / _PIXELS_PER_INCH + _TITLE_INCHES


def _chart(chart: Chart, ax: Any) -> None:
    for order, mark in enumerate(chart.marks):
        style = {"color": _COLOURS[mark.tone], "label": mark.label, "zorder": 2 + order}
        if isinstance(mark, Line) and mark.tone.startswith("rival"):
            ax.plot(mark.x, mark.y, linewidth=1.2, linestyle="--", **style)
        elif isinstance(mark, Line):
            ax.plot(mark.x, mark.y, linewidth=1 if mark.tone == "faint" else 1.8, **style)
        elif isinstance(mark, Band):
            ax.fill_between(mark.x, mark.low, mark.high, alpha=0.25, linewidth=0, **style)
        else:
            size, alpha = (36, 1) if mark.large else (14, 0.55)
            marker = "X" if mark.tone == "aside" else "o"
            ax.scatter(mark.x, mark.y, size, marker=marker, alpha=alpha, linewidths=0, **style)
    _axis(chart.x, ax, "x")
    _axis(chart.y, ax, "y")
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    if any(mark.label for mark in chart.marks):
        ax.legend(fontsize=8, framealpha=0.85, reverse=True).set_zorder(2 + len(chart.marks))


def _axis(axis: Axis, ax: Any, name: str) -> None:
    ax.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}lim": axis.ends})
    side = getattr(ax, f"{name}axis")
    side.set_label_text(axis.label, **_PLAIN)
    if axis.ticks:
        turn = 90 * axis.is_crowded(_CHART_INCHES[0] * _PIXELS_PER_INCH)
        side.set_ticks(*zip(*axis.ticks, strict=True), rotation=turn, **_PLAIN)
    elif not axis.log:
        ax.locator_params(name, nbins=6)


def _diagram(diagram: Diagram, ax: Any) -> None:
    ax.set(xlim=(0, diagram.width), ylim=(diagram.height, 0), aspect="equal", anchor="NW")
    ax.set_axis_off()
    ax.figure.draw_without_rendering()  # Text must shrink with the axes, whose size is then known.
    pixel = ax.get_window_extent().width / ax.figure.dpi / diagram.width
    text = {"fontsize": 0.95 * TEXT_SIZE * pixel * _POINTS_PER_INCH, "va": "center", **_PLAIN}
    for link in diagram.links:
        ax.plot(*zip(*link, strict=True), color=_COLOURS["faint"], linewidth=1)
    for box in diagram.boxes:
        fill = to_rgba(_COLOURS[box.tone], box.opacity)
        colours = {"facecolor": fill, "edgecolor": ax.get_facecolor()}
        ax.add_patch(Rectangle((box.x, box.y), box.width, box.height, **colours))
        middle = box.x + box.width / 2, box.y + box.height / 2
        ax.text(*middle, "\n".join(box.text), ha="center", **text)
    for caption in diagram.captions:
        ax.text(*caption, ha="right", **text)
