"""From a flow log in any format to tables of features."""

import codecs
import os
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from hiforest.flows import cicflowmeter, iscx, zeek
from hiforest.flows.delimited import delimited_records
from hiforest.flows.fields import DEFAULT_WINDOW, IDENTITY_COLUMNS
from hiforest.flows.iscx_xml import xml_records
from hiforest.flows.records import NOT_A_FLOW_LOG, Records
from hiforest.flows.window import PairWindow
from hiforest.flows.zeek_log import json_records, tsv_records
from hiforest.tables.names import matching_names
from hiforest.tables.opening import STANDARD_STREAM, source_name
from hiforest.tables.options import ReadOptions
from hiforest.tables.streams import GZIP_MAGIC, as_utf8, file_blocks, pipe_blocks

_DIALECTS = (
    (zeek.SIGNATURE, zeek.zeek_features),
    (iscx.SIGNATURE, iscx.iscx_features),
    (cicflowmeter.SIGNATURE, cicflowmeter.cicflowmeter_features),
)
_ZEEK_TSV = rb"#(separator|set_separator|empty_field|unset_field|path|open|fields|types|close)\s|\d{9,}[.\d]*\t"
_TELLING_BYTES = 32


def stream_flows(
    path: str | os.PathLike[str], window: int = DEFAULT_WINDOW, options: ReadOptions | None = None
) -> Iterator[pa.Table]:
    """Yield the features of a flow log in pieces of bounded size; from a pipe, as its records arrive.

    `path` is a Zeek conn.log, ISCX 2012 flows or CICFlowMeter's CSV, or "-" for standard input. `window` is
    the number of recent flows among which address pairs are counted.
    """
    path, options = Path(path), options or ReadOptions()
    pairs, schema = PairWindow(window), None
    try:
        for records in _records(as_utf8(_blocks(path), options.encoding), options):
            flows = _features(records, pairs)
            schema = schema or flows.schema
            if flows.schema != schema:
                raise ValueError(f"{records.unit} {records.positions[0]:,}: only part of the log has labels")
            yield flows
        if schema is None:
            raise ValueError("it holds no flows")
    except ValueError as error:
        raise ValueError(f"cannot read {source_name(path)}: {error}") from None


def read_flows(
    path: str | os.PathLike[str], window: int = DEFAULT_WINDOW, options: ReadOptions | None = None
) -> pa.Table:
    """All the pieces of `stream_flows`, as one Arrow table."""
    return pa.concat_tables(stream_flows(path, window, options))


def flow_features(flows: pa.Table) -> pa.Table:
    """The table without its IDs, times, addresses and labels: what an estimator should see."""
    return flows.drop_columns(matching_names(IDENTITY_COLUMNS, flows.column_names))


def _blocks(path: Path) -> Iterator[bytes]:
    if path == STANDARD_STREAM:
        yield from pipe_blocks(sys.stdin.fileno())
    elif path.is_file():
        yield from file_blocks(path)
    else:
        with path.open("rb") as pipe:
            yield from pipe_blocks(pipe.fileno())


def _records(blocks: Iterator[bytes], options: ReadOptions) -> Iterator[Records]:
    taken = b""
    for block in blocks:
        taken += block
        if len(taken) >= _TELLING_BYTES:
            break
    taken = taken.removeprefix(codecs.BOM_UTF8)
    start, blocks = taken.lstrip(), filter(None, chain([taken], blocks))
    if start.startswith(GZIP_MAGIC):
        raise ValueError("a pipe must carry text: unpack it with zcat, or name the file")
    if start.startswith((b"PK\x03\x04", b"PAR1", b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\x2b\x1a")):
        raise ValueError(f"{NOT_A_FLOW_LOG}, as text")
    if start.startswith(b"<"):
        return xml_records(blocks, options.encoding)
    if start.startswith(b"{"):
        return json_records(blocks)
    if not start or re.match(_ZEEK_TSV, start):
        return tsv_records(blocks)
    return delimited_records(blocks, options)


def _features(records: Records, pairs: PairWindow) -> pa.Table:
    describe = next((describe for fields, describe in _DIALECTS if all(map(records.has, fields))), None)
    if describe is None:
        raise ValueError(NOT_A_FLOW_LOG)
    features = describe(records)
    if "flow_source" in features and "flow_destination" in features:
        features |= pairs.count(features["flow_source"], features["flow_destination"])
    if "flow_label" in features:
        features["flow_label"] = features.pop("flow_label")  # last, where people look for it
    return pa.table(features)
