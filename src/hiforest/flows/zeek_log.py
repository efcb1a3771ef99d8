"""Zeek's two log formats: tab-separated with # lines, and JSON lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json

from hiforest.flows.records import Records, field_name, first_failure
from hiforest.flows.zeek import SIGNATURE
from hiforest.tables.reading import plain_array
from hiforest.tables.records import joined_bytes, split_records

_ARROW_DETAIL = re.compile(r"(?s)^\w+ parse error: |Row #\d+: |\.? in row \d+|(?<=\d): .*")
_JSON_BLOCK_BYTES = 1 << 19  # Arrow parses blocks side by side
_TEXT, _NUMBER = pa.string(), pa.float64()
# The fields of conn.log in Zeek's own order. Plug-ins and later versions add theirs at the end.
STANDARD_FIELDS = {
    "ts": _NUMBER,
    "uid": _TEXT,
    "id.orig_h": _TEXT,
    "id.orig_p": _NUMBER,
    "id.resp_h": _TEXT,
    "id.resp_p": _NUMBER,
    "proto": _TEXT,
    "service": _TEXT,
    "duration": _NUMBER,
    "orig_bytes": _NUMBER,
    "resp_bytes": _NUMBER,
    "conn_state": _TEXT,
    "local_orig": pa.bool_(),
    "local_resp": pa.bool_(),
    "missed_bytes": _NUMBER,
    "history": _TEXT,
    "orig_pkts": _NUMBER,
    "orig_ip_bytes": _NUMBER,
    "resp_pkts": _NUMBER,
    "resp_ip_bytes": _NUMBER,
}


def tsv_records(blocks: Iterable[bytes]) -> Iterator[Records]:
    """Follows each header that it meets, since rotated logs are often read one after another."""
    fields: list[str] = []
    separator, unset = "\t", {"#unset_field": "-", "#empty_field": "(empty)"}
    for lines, numbers in _numbered_lines(blocks):
        comments = pc.starts_with(lines, "#").to_numpy(zero_copy_only=False)
        edges = [0, *(np.flatnonzero(np.diff(comments)) + 1), len(lines)]
        for start, stop in pairwise(edges):
            run = lines[start:stop]
            if comments[start]:
                for line in run.to_pylist():
                    key, *values = line.rstrip().split(separator)
                    if declared := re.fullmatch(r"#separator \\x([0-7][0-9a-fA-F])\s*", line):
                        separator = chr(int(declared[1], 16))
                    elif key in unset and values:
                        unset[key] = values[0]
                    elif key == "#fields":
                        fields = _connection_fields(values)
                continue
            fields = fields or _fields_without_header(run[0].as_py().split(separator))
            parse = partial(_parse_tsv, fields=fields, separator=separator, unset=["", *unset.values()])
            yield _records(run, numbers[start:stop], parse)


def json_records(blocks: Iterable[bytes]) -> Iterator[Records]:
    schema = None
    for lines, numbers in _numbered_lines(blocks):
        if schema is None:
            first = lines[0].as_py()
            types = STANDARD_FIELDS | {"ts": _TEXT if re.search(r'"ts"\s*:\s*"', first) else _NUMBER}
            if '"id_orig_h"' in first:  # as log shippers spell it
                types = {field_name(field): kind for field, kind in types.items()}
            schema = pa.schema(types | ({"label": _TEXT} if '"label"' in first else {}))
        records = _records(lines, numbers, partial(_parse_json, schema=schema))
        records.refuse_any(records.column("conn_state").is_null(), "conn_state", "is missing: not a conn.log")
        yield records


def _numbered_lines(blocks: Iterable[bytes]) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """The lines that are not blank, each with its line end, and their numbers."""
    for lines in split_records(blocks, separator=None):
        filled = lines.filter(pc.invert(pc.ascii_is_space(lines["text"])))
        if len(filled):
            yield plain_array(filled["text"]), filled["line"].to_numpy()


def _connection_fields(typed: list[str]) -> list[str]:
    fields = [field_name(field) for field in typed]
    if absent := sorted(SIGNATURE.difference(fields)):
        raise ValueError(f"it is a Zeek log, but not a conn.log: it has no field {absent[0]}")
    if len(set(fields)) < len(fields):
        raise ValueError("it names a field twice in its #fields line")
    return fields


def _fields_without_header(cells: list[str]) -> list[str]:
    """`tail -f` starts below the header."""
    fields = [field_name(field) for field in STANDARD_FIELDS]
    if len(cells) <= len(fields) or cells[fields.index("local_resp")] not in ("T", "F", "-"):
        fields.remove("local_resp")  # logs from before 2015
    if len(cells) <= len(fields) or cells[fields.index("local_orig")] not in ("T", "F", "-"):
        raise ValueError(
            "it has no #fields line, and not the usual fields of conn.log: "
            "include the header, as `tail -n +1 -F conn.log` does"
        )
    return fields + [f"extra_{place}" for place in range(len(fields), len(cells))]


def _records(lines: pa.Array, numbers: np.ndarray, parse: Callable[[pa.Array], pa.Table]) -> Records:
    def parse_each(some: pa.Array) -> pa.Table:
        cells = parse(some)
        if cells.num_rows != len(some):
            raise ValueError("a line must hold one record")
        return cells

    try:
        return Records(parse_each(lines), numbers)
    except ValueError as error:
        # Arrow stops at the first fault, but numbers rows within its own block and quotes them raw.
        reason = _ARROW_DETAIL.sub("", str(error))
        raise ValueError(f"line {numbers[first_failure(lines, parse_each)]:,}: broken record ({reason})") from None


def _parse_tsv(lines: pa.Array, fields: list[str], separator: str, unset: list[str]) -> pa.Table:
    text = joined_bytes(lines)
    return pyarrow.csv.read_csv(
        text,
        pyarrow.csv.ReadOptions(column_names=fields, block_size=text.size + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(fields, _TEXT), null_values=unset, strings_can_be_null=True
        ),
    )


def _parse_json(lines: pa.Array, schema: pa.Schema) -> pa.Table:
    longest = pc.max(pc.binary_length(lines)).as_py()
    cells = pyarrow.json.read_json(
        joined_bytes(lines),
        pyarrow.json.ReadOptions(block_size=max(_JSON_BLOCK_BYTES, 2 * longest)),
        parse_options=pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    return cells.rename_columns([field_name(field) for field in cells.column_names])
