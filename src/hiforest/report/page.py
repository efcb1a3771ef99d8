"""The report on a table's outliers, as one HTML page."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from hiforest.analysis.contrast import Clusters, Contrast
from hiforest.model.cells import CATEGORY, DATE, DURATION, EMPTY, FLAG, NUMBER
from hiforest.model.reasons import measure_name, typical_range
from hiforest.model.typical import levels
from hiforest.report.charts import draw_clusters, draw_map, draw_scores
from hiforest.report.rendering import PALETTE, heading, new_figure, picture, render
from hiforest.report.tally import Group, Tally
from hiforest.wording import percent, shortened

_VALUES_SHOWN = 8
_USES = {
    NUMBER: "number",
    FLAG: "yes or no",
    CATEGORY: "category",
    DATE: "date",
    DURATION: "length of time",
    EMPTY: "empty: left out",
}


class _ColumnUse(NamedTuple):
    name: str
    use: str
    typical: str


class _Breakdown(NamedTuple):
    column: str
    shown: list[Group]
    rest: list[Group]


def render_report(
    tally: Tally,
    title: str,
    readings: Mapping[str, str] | None = None,
    removed: bool = True,
    clusters: Clusters | None = None,
) -> str:
    """`readings` says how a file's columns were read, and `removed` whether the outliers were taken out."""
    evidence = tally.evidence
    if evidence is None:
        raise ValueError("A report needs a Tally made with for_report=True.")
    scores, (axes,) = new_figure(height=2.9)
    draw_scores(axes, evidence.histogram, evidence.threshold)
    plane, (axes,) = new_figure(height=4.8)
    draw_map(axes, evidence, tally.model.columns)
    return render(
        "report.html",
        title=title,
        tally=tally,
        evidence=evidence,
        share=tally.flagged / max(tally.rows, 1),
        removed=removed,
        scores=picture(scores),
        map=picture(plane),
        breakdowns=_breakdowns(tally.groups()),
        totals=sorted(tally.totals(), key=lambda total: -total.share),
        uses=_column_uses(tally.model, readings or {}),
        clusters=clusters,
        cluster_maps=clusters and _cluster_maps(clusters.contrast),
        palette=PALETTE,
    )


def _cluster_maps(contrast: Contrast) -> str:
    figure, panels = new_figure(columns=2, height=4.2)
    for axes, outcome, title in zip(panels, contrast, ("Without cleaning", "With cleaning"), strict=True):
        draw_clusters(axes, outcome.points, outcome.labels, outcome.flagged)
        heading(axes, title)
    return picture(figure)


def _breakdowns(groups: list[Group]) -> list[_Breakdown]:
    """For each category column, the values that lose most; columns with a warning first."""
    breakdowns = []
    for column, values in groupby(groups, key=lambda group: group.column):
        ranked = sorted(values, key=lambda group: (not group.mostly_removed, -group.removed, -group.rows))
        shown = _VALUES_SHOWN if len(ranked) > 1.5 * _VALUES_SHOWN else len(ranked)
        breakdowns.append(_Breakdown(column, ranked[:shown], ranked[shown:]))
    return sorted(breakdowns, key=lambda breakdown: not breakdown.shown[0].mostly_removed)


def _column_uses(model: Any, readings: Mapping[str, str]) -> list[_ColumnUse]:
    columns, typical = model.columns, model.typical
    known = levels(columns)
    uses = {name: _ColumnUse(name, reading, "") for name, reading in readings.items()}
    differences = []
    for measure, missing in enumerate(typical.missing.tolist()):
        name = measure_name(columns, measure)
        if measure in known:
            usual = ", ".join(shortened(level, 24) for level in known[measure][:4])
            usual += f" and {len(known[measure]) - 4:,} more" if len(known[measure]) > 4 else ""
        else:
            usual = typical_range(columns, typical, measure) if missing < 1 else ""
        if usual and missing:
            usual += f" ({percent(round(missing, 3))} missing)"
        if measure < len(columns.names):
            uses[name] = _ColumnUse(name, readings.get(name, _USES[columns.kinds[measure]]), usual)
        else:
            differences.append(_ColumnUse(name, "worked out: the time between two dates", usual))
    return [*uses.values(), *differences]
