"""`hiforest export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from hiforest.tables.reading import Reading


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model saved by `hiforest fit` or from Python.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="The ONNX file to write.")],
    dtype: Annotated[Literal["float64", "float32"], Option(help="The type of the matrix that it takes.")] = "float64",
) -> None:
    """Write a model over numeric columns as an ONNX file, which scores without hiforest.

    \b
    Examples:
      hiforest export trips.model -o trips.onnx
    """
    from hiforest.backends.onnx.export import export_model
    from hiforest.cli.summary import say_written
    from hiforest.cli.terminal import say
    from hiforest.model.storage import load_contents
    from hiforest.tables.outputs import Outputs
    from hiforest.tables.reading import readings_from_json
    from hiforest.wording import count, listed

    with Outputs(model_file) as outputs:
        target = outputs.file(output)
        model, recorded, _ = load_contents(model_file)
        readings = readings_from_json(recorded) if recorded else []
        export_model(model, target, dtype, {reading.name: _missing_codes(reading) for reading in readings})
    names = model.columns.names
    say(f"Input X: {dtype} rows of {count(len(names), 'column')} ({listed(names)}).")
    say_written(output)


def _missing_codes(reading: "Reading") -> list[float]:
    """The numbers that `--missing` named for a column."""
    import pyarrow as pa

    from hiforest.tables.numbers import parse_numbers

    return parse_numbers(pa.array(reading.missing, pa.string()), reading.decimal or ".").drop_null().to_pylist()
