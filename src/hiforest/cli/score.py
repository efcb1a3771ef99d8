"""`hiforest score`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from hiforest.cli.options import FalseAlarmRate, FitOptions, Input, Output, PassOptions, ReadOptions

Alerts = Annotated[bool, Option("--alerts", help="Write only the outliers, each with its nearest known kind.")]
Top = Annotated[
    int | None, Option("--top", metavar="N", min=1, help="Write only the N highest-scoring rows, highest first.")
]


def score(
    source: Input,
    options: PassOptions,
    reading: ReadOptions,
    fitting: FitOptions,
    output: Output = Path("-"),
    alerts: Alerts = False,
    false_alarm_rate: FalseAlarmRate = None,
    top: Top = None,
) -> None:
    """Write every row with its anomaly_score, is_outlier, p_value and reason.

    Without --model, a model is fitted on the table itself. With one, columns are matched by name and read as
    they were at fit, and rows from a pipe are written as they arrive.

    \b
    Examples:
      hiforest score trips.csv -o scored.csv
      hiforest score trips.csv --top 20
      hiforest score today.csv --model my.model --alerts --false-alarm-rate 0.1%
      tail -F conn.log | hiforest flows - | hiforest score - --model my.model --alerts
    """
    from hiforest.cli.passes import run_pass, write_verdicts

    if false_alarm_rate is not None and fitting.share is not None:
        raise ValueError("--false-alarm-rate and --contamination both set the threshold; give one of them")
    if top and options.scheduler:
        raise ValueError("--top cannot go with --scheduler, where each piece of the table is written apart")
    write = partial(write_verdicts, alerts=alerts, top=top, for_report=options.report is not None)
    run_pass(write, source, output, options, reading, fitting, alerts=alerts, false_alarm_rate=false_alarm_rate)
