"""`hiforest compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from hiforest.cli.options import FitOptions, Json, Label, Normal, Novelty, ReadOptions, Report, Seed
from hiforest.cli.terminal import progress, say, show_json, show_table

if TYPE_CHECKING:
    from hiforest.analysis.comparison import Task, Trial
    from hiforest.cli.sampled import SampledTable

_FEWEST_NORMAL_ROWS = 4

OptionalInput = Annotated[
    Path | None,
    Argument(metavar="[INPUT]", help="A table with known anomalies, in any format that clean reads."),
]


def compare(
    reading: ReadOptions,
    source: OptionalInput = None,
    report: Report = None,
    label: Label = None,
    normal: Normal = None,
    novelty: Novelty = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Set HIF beside an isolation forest, robust covariance and a one-class SVM.

    Without a table: decision boundaries on Gaussian data, non-Gaussian clusters and the ring, and what
    happens as columns of noise are added. With a table: how well each finds the anomalies that --label marks.
    No detector sees the labels; with --novelty, they learn from half of the normal rows. The figures go to
    --report, or else to hiforest-compare.html.

    \b
    Examples:
      hiforest compare
      hiforest compare flows.csv --label attack --novelty --report flows.html
    """
    from hiforest.cli.sampled import announce_compiling
    from hiforest.cli.summary import say_written
    from hiforest.tables.outputs import Outputs

    if source is None and (label or normal or novelty or reading != ReadOptions()):
        raise ValueError("these options are about a table, but none was named")
    if source is not None and not label:
        raise ValueError("name the column that marks the known anomalies, as in --label attack")
    announce_compiling()
    report = report or Path("hiforest-compare.html")
    with Outputs(source) as outputs:
        target = outputs.file(report)
        if source is None:
            page, summary = _on_experiments(seed, as_json)
        else:
            fitting = FitOptions(label=label, normal=normal or [], novelty=novelty, seed=seed)
            page, summary = _on_table(source, reading, fitting, as_json)
        target.write_text(page, encoding="utf-8")
    if as_json:
        show_json(summary)
    else:
        say_written(report)


def _on_experiments(seed: int, quiet: bool) -> tuple[str, dict[str, Any]]:
    from hiforest.analysis.comparison import DETECTORS
    from hiforest.analysis.experiments import concentration, noise_tasks, plane_tasks
    from hiforest.report.comparison import render_experiments

    planes, noisy = _run(plane_tasks(seed), seed), _run(noise_tasks(seed), seed)
    spreads = [concentration(trial.task.train) for trial in noisy]
    if not quiet:
        rows = [[task.name, *(_figure(result.auc) for result in results)] for task, results in planes + noisy]
        show_table(["ROC AUC", *DETECTORS], rows)
        _say_failures(noisy)
    summary = {
        "tasks": list(map(_as_json, planes + noisy)),
        "distance_contrast": [{"columns": spread.columns, "contrast": spread.contrast} for spread in spreads],
    }
    return render_experiments(planes, noisy, spreads, seed), summary


def _on_table(source: Path, reading: ReadOptions, fitting: FitOptions, quiet: bool) -> tuple[str, dict[str, Any]]:
    from hiforest.cli.sampled import open_sampled
    from hiforest.cli.summary import reading_summary, say_reading
    from hiforest.report.comparison import protocol, render_labelled
    from hiforest.tables.opening import source_name

    with open_sampled(source, reading, fitting) as sampled:
        task = _labelled_task(Path(source_name(source)).name, sampled)
    (trial,) = _run([task], fitting.seed)
    if not quiet:
        say_reading(sampled, source, sampled.row_count or 0)
        say(protocol(task))
        rows = [[each.detector, _figure(each.auc), _figure(each.average_precision)] for each in trial.results]
        show_table(["detector", "ROC AUC", "average precision"], rows)
        _say_failures([trial])
    return render_labelled(trial, str(sampled.label)), {"tasks": [_as_json(trial)], **reading_summary(sampled)}


def _labelled_task(name: str, sampled: "SampledTable") -> "Task":
    """Anomalies are sampled apart, since a sample of all rows might hold none."""
    import numpy as np

    from hiforest.analysis.experiments import labelled_task
    from hiforest.tables.batch import join_batches

    rows, known = sampled.row_count or 0, sampled.known_count
    normal = sampled.sample.take(~sampled.labelled(sampled.sample))
    if not known or len(normal) < _FEWEST_NORMAL_ROWS:
        raise ValueError(
            f"a comparison needs anomalies and at least {_FEWEST_NORMAL_ROWS} normal rows, but --label marks "
            f"{known:,} of the {rows:,} rows as anomalies; say which labels are --normal"
        )
    both = join_batches(sampled.table, [normal, sampled.anomalies])
    order = np.argsort(both.positions)
    is_anomaly = order >= len(normal)
    weights = np.where(is_anomaly, known / len(sampled.anomalies), (rows - known) / len(normal))
    fitting = sampled.fitting
    return labelled_task(name, both.take(order).values, is_anomaly, weights, fitting.novelty, fitting.seed)


def _run(tasks: "list[Task]", seed: int) -> "list[Trial]":
    from hiforest.analysis.comparison import DETECTORS, Trial, run_task

    trials = [Trial(task, []) for task in tasks]
    with progress("Comparing", len(DETECTORS) * sum(len(task.test) for task in tasks)) as advance:
        for task, results in trials:
            for result in run_task(task, seed):
                results.append(result)
                advance(len(task.test))
    return trials


def _say_failures(trials: "list[Trial]") -> None:
    failed = {(each.detector, each.failure) for trial in trials for each in trial.results if each.failure}
    for detector, failure in sorted(failed):
        say(f"{detector} was not run {failure}.")


def _as_json(trial: "Trial") -> dict[str, Any]:
    fields = ("detector", "auc", "average_precision", "failure")
    return {
        "name": trial.task.name,
        "training_rows": len(trial.task.train),
        "test_rows": len(trial.task.test),
        "anomalies": int(trial.task.is_anomaly.sum()),
        "results": [{field: getattr(result, field) for field in fields} for result in trial.results],
    }


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
