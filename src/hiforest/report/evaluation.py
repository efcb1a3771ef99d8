"""The page of an evaluation: measures and ROC curves, in all, by kind of anomaly and by group."""

from collections.abc import Sequence

from hiforest.analysis.evaluation import TOP_ROWS, Evaluation, Measures
from hiforest.report.rendering import MUTED, PALETTE, RULE, label, new_figure, picture, render
from hiforest.wording import percent

MOST_CURVES = 10
HEADINGS = ("rows", "anomalies", "ROC AUC", "average precision", "recall", "false alarms", f"in top {TOP_ROWS}")


def measure_cells(measures: Measures) -> list[str]:
    """The texts under `HEADINGS`, for the page and the terminal alike."""
    return [
        f"{measures.rows:,}",
        f"{measures.anomalies:,}",
        *("-" if area is None else f"{area:.3f}" for area in (measures.roc_auc, measures.average_precision)),
        *("-" if share is None else percent(share) for share in (measures.recall, measures.false_alarm_rate)),
        f"{measures.in_top:.0f}",
    ]


def render_evaluation(evaluation: Evaluation, title: str, protocol: str, by: str | None = None) -> str:
    parts = [("All rows", "", [evaluation.overall])]
    if len(evaluation.kinds) > 1:
        parts.append(("By kind of anomaly", "kind", evaluation.kinds))
    if by:
        parts.append((f"By {by}", by, evaluation.groups))
    sections = [
        {
            "title": heading,
            "noun": noun,
            "rows": [(part.name, measure_cells(part)) for part in measures],
            "curves": _curves(measures, evaluation.false_alarm_rate),
        }
        for heading, noun, measures in parts
    ]
    return render(
        "evaluation.html",
        title=title,
        protocol=protocol,
        evaluation=evaluation,
        sections=sections,
        headings=HEADINGS,
    )


def _curves(measures: Sequence[Measures], false_alarm_rate: float) -> str | None:
    drawn = [part for part in measures if len(part.curve)][:MOST_CURVES]
    if not drawn:
        return None
    figure, (whole, start) = new_figure(columns=2)
    for axes, reach in ((whole, 1.0), (start, min(1.0, 5 * false_alarm_rate or 0.05))):
        axes.plot([0, 1], [0, 1], color=RULE, linewidth=1)
        axes.axvline(false_alarm_rate, color=MUTED, linewidth=1, linestyle=":")
        for place, (part, colour) in enumerate(zip(drawn, PALETTE, strict=False)):
            # Each line is thinner than the one below it, since good curves coincide.
            width = 1.2 + min(1.0, 4 / len(drawn)) * (len(drawn) - 1 - place)
            axes.plot(*part.curve.T, color=colour, linewidth=width, label=label(part.name, 24))
        axes.set(xlim=(-0.01 * reach, reach), ylim=(0, 1.02), xlabel="false alarms")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    whole.set_ylabel("anomalies caught")
    if len(measures) > 1:
        start.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return picture(figure)
