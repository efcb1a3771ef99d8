"""`hiforest fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hiforest.cli.options import Device, FitOptions, Input, Json, ReadOptions, Scheduler


def fit(
    source: Input,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model file to write.")],
    reading: ReadOptions,
    fitting: FitOptions,
    as_json: Json = False,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> None:
    """Fit a model and save it, for `score --model` or for Python.

    \b
    Examples:
      hiforest fit trips.csv -o trips.model
      hiforest fit flows.csv -o normal.model --novelty --by service --label attack
    """
    from hiforest.cli.job import open_job
    from hiforest.cli.summary import reading_summary, say_reading, say_written
    from hiforest.cli.terminal import say, show_json
    from hiforest.tables.outputs import Outputs
    from hiforest.wording import count

    with Outputs(source) as outputs:
        model_file = outputs.file(output)
        with open_job(source, reading, fitting, device=device, scheduler=scheduler) as job:
            job.save(model_file)
    if as_json:
        counts = {"rows": job.row_count, "known_anomalies": job.known_count}
        show_json({**counts, "threshold": float(job.model.threshold), **reading_summary(job)})
        return
    say_reading(job, source, job.row_count or 0)
    if job.label:
        say(f"Learned from {count(job.known_count, 'labelled row')}.")
    say_written(output)
