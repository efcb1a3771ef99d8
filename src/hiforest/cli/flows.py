"""`hiforest flows`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hiforest.cli.options import Decimal, Encoding, Json, Output, ReadOptions, Separator
from hiforest.flows.fields import DEFAULT_WINDOW, IDENTITY_COLUMNS

Log = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="Zeek conn.log, ISCX 2012 XML or CSV, or CICFlowMeter CSV (also gzipped); - is standard input.",
    ),
]
Window = Annotated[int, Option(metavar="N", help="Address pairs are counted among this many recent flows.")]


def flows(
    source: Log,
    output: Output = Path("-"),
    window: Window = DEFAULT_WINDOW,
    encoding: Encoding = "utf-8",
    separator: Separator = None,
    decimal: Decimal = None,
    as_json: Json = False,
) -> None:
    """Turn a network flow log into a table of features.

    Addresses, times and labels stay in the table, and no command uses them as features. Records from a pipe
    are written as they arrive.

    \b
    Examples:
      hiforest flows conn.log -o flows.parquet
      tail -F conn.log | hiforest flows - | hiforest score - --model normal.model --alerts
    """
    from hiforest.cli.summary import check_json, say_written
    from hiforest.cli.terminal import progress, say, show_json
    from hiforest.flows.reading import stream_flows
    from hiforest.tables.opening import STANDARD_STREAM, source_name
    from hiforest.tables.outputs import Outputs
    from hiforest.wording import count

    check_json(as_json, output)
    # In a pipeline, the next command shares the terminal.
    with Outputs(source) as outputs, progress("Reading", shown=output != STANDARD_STREAM) as advance:
        outputs.reserve(output)
        pieces = stream_flows(source, window, ReadOptions(encoding=encoding, separator=separator, decimal=decimal))
        first = next(pieces)
        writer, rows = outputs.table(output, first.schema, threaded=True), 0
        for piece in chain([first], pieces):
            writer.write(piece)
            rows += len(piece)
            advance(len(piece))
    features = [name for name in first.column_names if name not in IDENTITY_COLUMNS]
    if as_json:
        show_json({"rows": rows, "features": features})
        return
    say(f"Read {count(rows, 'flow')} from {source_name(source)}, with {count(len(features), 'feature')}.")
    say_written(output)
