"""Figures and templates in one style, joined into a single HTML file."""

import base64
import io
import warnings
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hiforest.wording import count, number, percent, printable, shortened

INK, MUTED, RULE = "#1f2933", "#616e7c", "#cbd2d9"
KEPT, FLAGGED = "#4c78a8", "#d1394a"
PALETTE = (
    *("#4c78a8", "#f58518", "#54a24b", "#b279a2", "#e0b420", "#35b0ab", "#9d755d", "#f08fb0"),
    *("#27408b", "#8bc34a", "#6a3d9a", "#9ecae9", "#1b6b50", "#ffbf79", "#7a6a00"),
)

_NO_CLUSTER = "#a9b2bc"
_PAGE_WIDTH, _PANEL_SIZE = 9.6, (4.5, 3.7)  # inches, at which a figure's text matches the page's


def new_figure(columns: int = 1, rows: int = 1, height: float = 3.6) -> tuple[Figure, list[Axes]]:
    """A page-wide grid of styled axes, each row `height` inches tall, that pyplot does not hold on to."""
    figure = Figure(figsize=(_PAGE_WIDTH, height * rows), layout="constrained")
    return figure, [styled(axes) for axes in figure.subplots(rows, columns, squeeze=False).flat]


def new_panel() -> Axes:
    """The axes of a figure half a page wide, which a phone shows at nearly its size."""
    return styled(Figure(figsize=_PANEL_SIZE, layout="constrained").add_subplot())


def styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(which="both", color=RULE, labelcolor=MUTED, labelsize=9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set_color(MUTED)
    return axes


def legend_above(axes: Axes) -> None:
    """In one line, where it hides nothing."""
    spacing: dict[str, Any] = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 1.2, "borderaxespad": 0}
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize=9, labelcolor=INK, **spacing)


def cluster_colours(labels: Any) -> np.ndarray:
    """Grey for a negative label."""
    return np.array([*PALETTE, _NO_CLUSTER])[np.where(np.less(labels, 0), -1, np.mod(labels, len(PALETTE)))]


def label(text: str, width: int = 48) -> str:
    """Users' text for a figure. Matplotlib would read $...$ as a formula, and hide a legend's _name."""
    text = shortened(printable(text), width).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def picture(drawn: Figure | Axes) -> str:
    """A figure as the `src` of an image. Text stays text, so the browser's fonts cover every script."""
    drawing, figure = io.BytesIO(), drawn.get_figure(root=True)
    assert figure is not None
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hiforest"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(drawing, format="svg", dpi=150, metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hiforest.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, percent=percent, counted=count, shortened=shortened)
    environment.filters.update(colour=lambda cluster: str(cluster_colours(cluster)))
    return environment.get_template(template).render(**values)


def _number(value: float) -> str:
    return f"{value:,.0f}" if isinstance(value, int) or 1000 <= abs(value) < 1e15 else number(value)
