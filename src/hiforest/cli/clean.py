"""`hiforest clean`."""

import sys
from pathlib import Path

from hiforest.cli.options import (
    Device,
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


def clean(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    output: Output = Path("-"),
    outliers: Outliers = None,
    report: Report = None,
    model: ModelFile = None,
    as_json: Json = False,
    device: Device = "cpu",
    scheduler: Scheduler = None,
) -> None:
    """Write a table without its outliers, and say what was removed and why.

    Rows keep their order and cells stay as they were typed. Rows labelled as anomalies are removed too.

    \b
    Examples:
      hiforest clean trips.csv -o clean.csv
      hiforest clean trips.csv -o clean.csv --outliers odd.csv --report why.html
      hiforest clean survey.xlsx -o clean.xlsx --categorical region --missing -999
    """
    from hiforest.cli.job import Job, open_job
    from hiforest.cli.summary import check_json, say_written, summarise, write_report
    from hiforest.report.tally import Tally
    from hiforest.tables.opening import STANDARD_STREAM
    from hiforest.tables.outputs import Outputs

    check_json(as_json, output, outliers)
    if output == STANDARD_STREAM and sys.stdout.isatty():
        raise ValueError("name a file for the kept rows, as in -o clean.csv")

    def write_kept(job: Job, outputs: Outputs, output: Path, outliers: Path | None) -> Tally:
        kept = outputs.table(output, job.table, threaded=job.threads > 1)
        removed = outputs.table(outliers, job.table) if outliers else None
        tally = Tally(job.model, for_report=report is not None, label=job.label)
        for batch, scores in job.scored():
            scores = job.with_known(batch, scores)
            flagged = scores > job.model.threshold
            tally.add(batch.values, scores, batch.left_out)
            kept.write(batch.take(~flagged))
            if removed:
                removed.write(batch.take(flagged))
        return tally

    with Outputs(source, model) as outputs:
        outputs.reserve(output, outliers, folders=scheduler is not None)
        outputs.reserve(report)
        with open_job(source, reading, fitting, model, device, live=True, scheduler=scheduler) as job:
            tally = job.run(write_kept, outputs, output, outliers)
        if report:
            write_report(outputs.file(report), job, tally, source, removed=True)
    summarise(job, tally, source, "Removed", as_json)
    if not as_json:
        say_written(output, outliers, report)
