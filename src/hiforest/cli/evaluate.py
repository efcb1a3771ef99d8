"""`hiforest evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hiforest.cli.options import FalseAlarmRate, FitOptions, Input, Json, ModelFile, ReadOptions, Report
from hiforest.cli.terminal import say, say_wrapped, show_json, show_table
from hiforest.wording import count, percent, shortened

if TYPE_CHECKING:
    import numpy as np

    from hiforest.analysis.evaluation import Evaluation, Measures
    from hiforest.cli.sampled import SampledTable

_ROWS_SHOWN = 20
_HEADINGS = ("rows", "anomalies", "AUC", "AP", "recall", "FA", "top")  # short, for a terminal of 80 columns

Learn = Annotated[int, Option(metavar="N", min=0, help="Learn from N of the anomalies, and measure on the others.")]


def evaluate(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    model: ModelFile = None,
    learn: Learn = 0,
    false_alarm_rate: FalseAlarmRate = 0.01,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Measure how well the scores find the anomalies that --label marks: in all, by kind and by group.

    Without --model, one is fitted on all rows without their labels, or with --novelty on half of the normal
    rows. A row whose label the model has learnt is never measured.

    \b
    Examples:
      hiforest evaluate trips.csv --label is_fraud
      hiforest evaluate flows.csv --label flow_label --by service --novelty --learn 10 --report roc.html
      hiforest evaluate today.csv --label flow_label --model normal.model --false-alarm-rate 0.001
    """
    import numpy as np

    from hiforest.analysis import evaluation
    from hiforest.cli.job import Job, open_job
    from hiforest.cli.sampled import open_sampled
    from hiforest.cli.summary import reading_summary, say_reading, say_written
    from hiforest.report.evaluation import render_evaluation
    from hiforest.tables.opening import source_name
    from hiforest.tables.outputs import Outputs

    if not fitting.label:
        raise ValueError("evaluate needs --label, the column that marks the anomalies")
    if model and learn:
        raise ValueError("--learn is settled when a model is fitted, so it cannot go with --model")
    with Outputs(source, model) as outputs:
        outputs.reserve(report)
        with open_job(source, reading, fitting, model) if model else open_sampled(source, reading, fitting) as job:
            if not job.known_count:
                raise ValueError(f"--label: column {job.label!r} marks no row as an anomaly")
            if isinstance(job, Job):
                fitted, trained, protocol = job.model, np.arange(0), f"The model is {model}."
            else:
                fitted, trained, protocol = _trained(job, learn)
            by = getattr(fitted, "by", None)
            scores, kinds, groups, taught = _scored(job, fitted, by)
        measured = ~taught
        measured[trained] = False
        if taught.any():
            protocol += f" Left out {count(int(taught.sum()), 'row')} whose label it has learnt."
            if not np.count_nonzero(kinds[measured]):
                raise ValueError("the model has learnt the label of every anomaly here; evaluate it on other rows")
        result = evaluation.evaluate(
            scores[measured], kinds[measured], groups[measured] if by else None, false_alarm_rate or 0
        )
        if report:
            page = render_evaluation(result, Path(source_name(source)).name, protocol, by)
            outputs.file(report).write_text(page, encoding="utf-8")
    if as_json:
        show_json(_summary(result) | {"protocol": protocol} | reading_summary(job))
        return
    say_reading(job, source, len(scores))
    say_wrapped(protocol)
    _say_measures(result, by)
    say_written(report)


def _trained(job: "SampledTable", learn: int) -> tuple[Any, "np.ndarray", str]:
    """A model, the positions of the rows whose labels went into it, and that in words."""
    import numpy as np

    random = np.random.default_rng(job.fitting.seed)
    if learn > (most := min(job.known_count - 1, len(job.anomalies))):
        raise ValueError(f"--learn {learn} is too many for this table: the most is {most}")
    known = job.anomalies.take(np.sort(random.permutation(len(job.anomalies))[:learn]))
    rows, used = job.sample.take(~np.isin(job.sample.positions, known.positions)), known.positions
    protocol = "The model was fitted on the rows without their labels"
    if job.fitting.novelty:
        normal = random.permutation(np.flatnonzero(~job.labelled(rows)))
        rows = rows.take(np.sort(normal[: ((job.row_count or 0) - job.known_count) // 2]))
        used = np.append(used, rows.positions)
        protocol = f"The model was fitted on {count(len(rows), 'normal row')}, which are not measured"
    protocol += f", and on {count(learn, 'labelled row')}." if learn else "."
    return job.fit_rows(rows, known), used, protocol


def _scored(job: "SampledTable", model: Any, by: str | None) -> list["np.ndarray"]:
    """For all rows: the scores, the kinds, the groups, and whether the model has learnt their labels."""
    import numpy as np

    from hiforest.analysis.evaluation import was_taught
    from hiforest.model.cells import codes
    from hiforest.tables.batch import Batch

    def describe(batch: Batch) -> tuple[np.ndarray, ...]:
        groups = np.full(len(batch), None)
        if by:
            positions, names = codes(batch.values[by].combine_chunks())
            groups = np.array([name or "(missing)" for name in names], object)[positions]
        return model.score(batch.values, 1), job.kinds(batch), groups, was_taught(model, batch.values)

    return list(map(np.concatenate, zip(*(part for _, part in job.each(describe, "Scoring")), strict=True)))


def _summary(result: "Evaluation") -> dict[str, Any]:
    def figures(measures: "Measures") -> dict[str, Any]:
        return {name: value for name, value in measures._asdict().items() if name != "curve"}

    return {
        "allowed_false_alarm_rate": result.false_alarm_rate,
        "overall": figures(result.overall),
        "kinds": list(map(figures, result.kinds)),
        "groups": list(map(figures, result.groups)),
    }


def _say_measures(result: "Evaluation", by: str | None) -> None:
    from hiforest.analysis.evaluation import TOP_ROWS
    from hiforest.report.evaluation import measure_cells

    lines = [["all", *measure_cells(result.overall)]]
    for noun, parts in (("kind", result.kinds if len(result.kinds) > 1 else []), (by or "", result.groups)):
        lines += [[f"by {shortened(noun, 40)}", *[""] * len(_HEADINGS)]] if parts else []
        lines += [[f" {shortened(part.name, 40)}", *measure_cells(part)] for part in parts[:_ROWS_SHOWN]]
    show_table(["", *_HEADINGS], lines)
    say_wrapped(
        f"AP: average precision. Recall and false alarms (FA) are at one threshold, which allows "
        f"{percent(result.false_alarm_rate)} in all. Top: anomalies among the {TOP_ROWS} highest scores."
    )
    if max(len(result.kinds), len(result.groups)) > _ROWS_SHOWN:
        say(f"Only the {_ROWS_SHOWN} largest kinds and groups are shown; --json and --report have all.")
