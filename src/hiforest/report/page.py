"""The report on a table's outliers, as one HTML page."""

from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from hiforest.model.cells import CATEGORY, DATE, DURATION, EMPTY, FLAG, NUMBER
from hiforest.model.groups import AnyModel
from hiforest.model.reasons import measure_name, typical_range
from hiforest.model.typical import levels
from hiforest.report.charts import draw_scores
from hiforest.report.maps import draw_clusters, draw_map
from hiforest.report.rendering import new_panel, picture, render
from hiforest.report.tally import Group, Tally
from hiforest.wording import listed, percent, shortened

if TYPE_CHECKING:  # a report with no clusters need not wait for scikit-learn to load
    from hiforest.report.clusters import Clusters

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
    clusters: "Clusters | None" = None,
    threshold_rule: str = "",
) -> str:
    """`readings` says how a file's columns were read, and `removed` whether the outliers were taken out.

    `threshold_rule` ends the sentence "The threshold was set ...".
    """
    evidence, model = tally.evidence, tally.model
    if evidence is None:
        raise ValueError("A report needs a Tally made with for_report=True.")
    draw_scores(scores := new_panel(), evidence.histogram, model.threshold)
    draw_map(plane := new_panel(), model.columns, evidence.kept.points, evidence.flagged.points)
    ranked = evidence.oddest.rows + evidence.just_below.rows
    return render(
        "report.html",
        title=title,
        tally=tally,
        evidence=evidence,
        share=tally.flagged / max(tally.rows, 1),
        removed=removed,
        threshold_rule=threshold_rule,
        scores=picture(scores),
        map=picture(plane),
        identifiers=list({name: None for row in ranked for name, cell in row.left_out.items() if cell})[:3],
        breakdowns=_breakdowns(tally.groups()),
        totals=evidence.sums.totals(),
        uses=_column_uses(model, readings or {}),
        clusters=clusters,
        cluster_maps=clusters and _cluster_maps(clusters),
    )


def _cluster_maps(clusters: "Clusters") -> dict[str, str]:
    contrast, maps = clusters.contrast, {}
    for heading, outcome in clusters.outcomes().items():
        draw_clusters(axes := new_panel(), clusters.columns, contrast.features, outcome.labels, contrast.flagged)
        maps[heading] = picture(axes)
    return maps


def _breakdowns(groups: list[Group]) -> list[_Breakdown]:
    """For each category column, the values that lose most; columns with a warning first, then those of few values."""
    breakdowns = []
    for column, values in groupby(groups, key=lambda group: group.column):
        ranked = sorted(values, key=lambda group: (not group.mostly_removed, -group.removed, -group.rows))
        shown = _VALUES_SHOWN if len(ranked) > 1.5 * _VALUES_SHOWN else len(ranked)
        breakdowns.append(_Breakdown(column, ranked[:shown], ranked[shown:]))
    return sorted(breakdowns, key=lambda breakdown: (not breakdown.shown[0].mostly_removed, bool(breakdown.rest)))


def _column_uses(model: AnyModel, readings: Mapping[str, str]) -> list[_ColumnUse]:
    columns, typical = model.columns, model.typical
    known = levels(columns)
    uses = {name: _ColumnUse(name, reading, "") for name, reading in readings.items()}
    differences = []
    for measure, missing in enumerate(typical.missing.tolist()):
        name = measure_name(columns, measure)
        if measure in known:
            usual = listed([shortened(level, 32) for level in known[measure]], 4)
        else:
            usual = typical_range(columns, typical, measure) if missing < 1 else ""
        if usual and missing:
            usual += f" ({percent(round(missing, 3))} missing)"
        if measure < len(columns.names):
            uses[name] = _ColumnUse(name, readings.get(name, _USES[columns.kinds[measure]]), usual)
        else:
            differences.append(_ColumnUse(name, "worked out: the time between two dates", usual))
    # Plain numbers come last: a long list is folded, and the others are the ones to check.
    return sorted([*uses.values(), *differences], key=lambda column: column.use == _USES[NUMBER])
