"""`hiforest score`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from hiforest.cli.options import (
    Device,
    FalseAlarmRate,
    FitOptions,
    Input,
    Json,
    ModelFile,
    Outliers,
    Output,
    ReadOptions,
    Report,
    Scheduler,
)

Alerts = Annotated[bool, Option("--alerts", help="Write only the outliers, each with its nearest known kind.")]
Top = Annotated[
    int | None, Option("--top", metavar="N", min=1, help="Write only the N highest-scoring rows, highest first.")
]


def score(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    output: Output = Path("-"),
    model: ModelFile = None,
    false_alarm_rate: FalseAlarmRate = None,
    alerts: Alerts = False,
    top: Top = None,
    outliers: Outliers = None,
    report: Report = None,
    as_json: Json = False,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> None:
    """Write every row with its anomaly_score, is_outlier, p_value and reason.

    Without --model, a model is fitted on the table itself. With one, columns are matched by name and read as
    they were at fit, and rows from a pipe are written as they arrive.

    \b
    Examples:
      hiforest score trips.csv -o scored.csv
      hiforest score trips.csv --top 20
      hiforest score today.csv --model my.model --alerts --false-alarm-rate 0.1%
      tail -n +1 -F conn.log | hiforest flows - |
        hiforest score - --model my.model --alerts
    """
    from hiforest.cli.job import open_job
    from hiforest.cli.summary import check_json, say_written, summarise, write_report
    from hiforest.cli.verdicts import write_verdicts
    from hiforest.tables.outputs import Outputs

    check_json(as_json, output, outliers)
    if false_alarm_rate is not None and fitting.share is not None:
        raise ValueError("--false-alarm-rate and --contamination both set the threshold; give one of them")
    if top and scheduler:
        raise ValueError("--top cannot go with --scheduler, where each piece of the table is written apart")
    write = partial(write_verdicts, alerts=alerts, top=top, for_report=report is not None)
    with Outputs(source, model) as outputs:
        outputs.reserve(output, outliers, folders=scheduler is not None)
        outputs.reserve(report)
        with open_job(source, reading, fitting, model, device, live=True, scheduler=scheduler) as job:
            if false_alarm_rate is not None:
                job.allow_false_alarms(false_alarm_rate)
            tally = job.run(write, outputs, output, outliers)
        if report:
            write_report(outputs.file(report), job, tally, source, removed=False)
    summarise(job, tally, source, "Flagged", as_json, groups_matter=not alerts)
    if not as_json:
        say_written(output, outliers, report)
