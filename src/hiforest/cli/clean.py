"""`hiforest clean`."""

import sys
from functools import partial
from pathlib import Path

from hiforest.cli.options import FitOptions, Input, Output, PassOptions, ReadOptions


def clean(
    source: Input, options: PassOptions, reading: ReadOptions, fitting: FitOptions, output: Output = Path("-")
) -> None:
    """Write a table without its outliers, and say what was removed and why.

    Rows keep their order and cells stay as they were typed. Rows labelled as anomalies are removed too.

    \b
    Examples:
      hiforest clean trips.csv -o clean.csv
      hiforest clean trips.csv -o clean.csv --outliers odd.csv --report why.html
      hiforest clean survey.xlsx -o clean.xlsx --categorical region --missing -999
    """
    from hiforest.cli.passes import run_pass, write_kept

    if output == Path("-") and sys.stdout.isatty():
        raise ValueError("name a file for the kept rows, as in -o clean.csv")
    write = partial(write_kept, for_report=options.report is not None)
    run_pass(write, source, output, options, reading, fitting, removes=True)
