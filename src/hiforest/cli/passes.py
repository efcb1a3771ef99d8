"""The passes of `hiforest clean` and `hiforest score`, from the table to the files and the summary."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hiforest.cli.job import Job, open_job
from hiforest.cli.options import FitOptions, PassOptions, ReadOptions
from hiforest.cli.summary import check_json, say_written, summarise, write_report
from hiforest.model.reasons import reasons
from hiforest.report.tally import Tally
from hiforest.tables.batch import Batch, join_batches
from hiforest.tables.opening import STANDARD_STREAM
from hiforest.tables.outputs import Outputs

_ADDED = {"anomaly_score": pa.float64(), "is_outlier": pa.bool_(), "p_value": pa.float64(), "reason": pa.string()}


def run_pass(
    write: Callable[..., Tally],
    source: Path,
    output: Path,
    options: PassOptions,
    reading: ReadOptions,
    fitting: FitOptions,
    *,
    removes: bool = False,
    alerts: bool = False,
    false_alarm_rate: float | None = None,
) -> None:
    check_json(options.as_json, output, options.outliers)
    with Outputs(source, options.model) as outputs:
        outputs.reserve(output, options.outliers, folders=options.scheduler is not None)
        outputs.reserve(options.report)
        with open_job(source, reading, fitting, options.model, options.device, True, options.scheduler) as job:
            if false_alarm_rate is not None:
                job.allow_false_alarms(false_alarm_rate)
            tally = job.run(write, outputs, output, options.outliers)
        if options.report:
            write_report(outputs.file(options.report), job, tally, source, removed=removes)
    summarise(job, tally, source, "Removed" if removes else "Flagged", options.as_json, groups_matter=not alerts)
    if not options.as_json:
        say_written(output, options.outliers, options.report)


def write_kept(job: Job, outputs: Outputs, output: Path, outliers: Path | None, for_report: bool) -> Tally:
    kept = outputs.table(output, job.table, threaded=job.threads > 1)
    removed = outputs.table(outliers, job.table) if outliers else None
    tally = Tally(job.model, for_report, job.label)
    for batch, scores in job.scored():
        scores = job.with_known(batch, scores)
        flagged = scores > job.model.threshold
        tally.add(batch.values, scores, batch.left_out)
        kept.write(batch.take(~flagged))
        if removed:
            removed.write(batch.take(flagged))
    return tally


class _Verdicts(NamedTuple):
    rows: Batch
    columns: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> "_Verdicts":
        return _Verdicts(self.rows.take(rows), {name: column[rows] for name, column in self.columns.items()})


def write_verdicts(
    job: Job, outputs: Outputs, output: Path, outliers: Path | None, alerts: bool, top: int | None, for_report: bool
) -> Tally:
    added = _ADDED | ({"nearest_kind": pa.string()} if alerts else {})
    main = outputs.table(output, job.table, added, threaded=job.threads > 1)
    only_outliers = outliers and outputs.table(outliers, job.table, added)
    tally = Tally(job.model, for_report, job.label)
    highest: list[_Verdicts] = []
    for batch, scores in job.scored(bar=not (output == STANDARD_STREAM and sys.stdout.isatty())):
        flagged = scores > job.model.threshold
        why = np.full(len(batch), None)
        why[flagged] = tally.add(batch.values, scores, batch.left_out, worded=True)
        every = _Verdicts(batch, dict(zip(_ADDED, (scores, flagged, job.model.p_values(scores), why), strict=True)))
        odd = every.take(flagged)
        if alerts:
            odd.columns["nearest_kind"] = job.model.nearest_kind(batch.values.filter(flagged))
        if only_outliers:
            only_outliers.write(*odd)
        wanted = odd if alerts else every
        if top:
            highest = [_highest([*highest, wanted], top)]
        else:
            main.write(*wanted)
    for rows, columns in highest:
        main.write(rows, columns | {"reason": reasons(job.model, rows.values)})  # also of those below the threshold
    return tally


def _highest(parts: list[_Verdicts], most: int) -> _Verdicts:
    columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    joined = _Verdicts(join_batches(parts[0].rows.table, [part.rows for part in parts]), columns)
    return joined.take(np.argsort(-columns["anomaly_score"], kind="stable")[:most])
