"""`hiforest score`."""

import sys
from pathlib import Path
from typing import Annotated, Any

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


def score(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    output: Output = Path("-"),
    model: ModelFile = None,
    false_alarm_rate: FalseAlarmRate = None,
    alerts: Alerts = False,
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
      hiforest score today.csv --model normal.model --false-alarm-rate 0.001 --alerts -o alerts.csv
      tail -f conn.log | hiforest flows - | hiforest score - --model normal.model --alerts
    """
    import numpy as np
    import pyarrow as pa

    from hiforest.cli.job import Job, open_job
    from hiforest.cli.summary import check_json, say_written, summarise, write_report
    from hiforest.model.columns import take_rows
    from hiforest.report.tally import Tally
    from hiforest.tables.opening import STANDARD_STREAM
    from hiforest.tables.outputs import Outputs

    check_json(as_json, output, outliers)
    if false_alarm_rate is not None and fitting.share is not None:
        raise ValueError("--false-alarm-rate and --contamination both set the threshold; give one of them")
    added = {
        "anomaly_score": pa.float64(),
        "is_outlier": pa.bool_(),
        "p_value": pa.float64(),
        "reason": pa.string(),
    }
    if alerts:
        added["nearest_kind"] = pa.string()

    def write_scored(job: Job, outputs: Outputs, output: Path, outliers: Path | None) -> Tally:
        every_row = None if alerts else outputs.table(output, job.table, added)
        only_outliers = [outputs.table(path, job.table, added) for path in (alerts and output, outliers) if path]
        tally = Tally(job.model, for_report=report is not None, label=job.label)
        for batch, scores in job.scored(bar=not (output == STANDARD_STREAM and sys.stdout.isatty())):
            flagged = scores > job.model.threshold
            reasons = np.full(len(batch), None)
            reasons[flagged] = tally.add(batch.values, scores, batch.left_out, worded=True)
            columns = {
                "anomaly_score": scores,
                "is_outlier": flagged,
                "p_value": job.model.p_values(scores),
                "reason": reasons,
            }
            if every_row:
                every_row.write(batch, columns)
            if only_outliers and flagged.any():
                columns = {name: column[flagged] for name, column in columns.items()}
                if alerts:
                    columns["nearest_kind"] = job.model.nearest_kind(take_rows(batch.values, np.flatnonzero(flagged)))
                for writer in only_outliers:
                    writer.write(batch.take(flagged), columns)
        return tally

    with Outputs(source, model) as outputs:
        outputs.reserve(output, outliers, folders=scheduler is not None)
        outputs.reserve(report)
        with open_job(source, reading, fitting, model, device, live=True, scheduler=scheduler) as job:
            if false_alarm_rate is not None:
                job.model = job.model._replace(threshold=_threshold_at(job.model, false_alarm_rate))
            tally = job.run(write_scored, outputs, output, outliers)
        if report:
            write_report(outputs.file(report), job, tally, source, removed=False)
    summarise(job, tally, source, "Flagged", as_json)
    if not as_json:
        say_written(output, outliers, report)


def _threshold_at(model: Any, rate: float) -> float:
    """The threshold that flags exactly the rows whose p-value is at most `rate`."""
    import numpy as np

    just_above = model.p_values(np.nextafter(model.calibration, np.inf))
    if rate < just_above[-1]:
        raise ValueError(
            f"--false-alarm-rate: the model was calibrated on {len(model.calibration):,} rows, "
            f"so the lowest rate that it can promise is {just_above[-1]:.3g}"
        )
    return float(model.calibration[np.argmax(just_above <= rate)])
