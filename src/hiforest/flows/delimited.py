"""Flow records in CSV, read as any other table is."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from hiforest.flows.records import NOT_A_FLOW_LOG, Records, field_name
from hiforest.tables.delimited import DelimitedFile
from hiforest.tables.layout import HEAD_LINES
from hiforest.tables.options import ReadOptions
from hiforest.tables.reading import Reading, plain_array
from hiforest.tables.records import MAX_RECORD_BYTES
from hiforest.tables.spelling import settle_spelling
from hiforest.tables.streams import not_utf8
from hiforest.tables.words import tidy

_HEADER = re.compile(rb"(?i)conn_state(?!.:)|protocolname|flow.iat.mean")
_ROW_BELOW = re.compile(rb"[\r\n][^\r\n\w]*\w[^\r\n]*+[\r\n]")
# Dotted addresses would pass for numbers with thousands marks.
_NOT_NUMBERS = re.compile(r"(^|_)(ip|id|h|source|destination)$|payload|description")


def delimited_records(blocks: Iterator[bytes], options: ReadOptions) -> Iterator[Records]:
    taken, header = b"", None
    for block in blocks:
        taken += block
        header = _HEADER.search(taken)
        if header and _ROW_BELOW.search(taken, header.end()):
            break
        if taken.count(b"\n") > HEAD_LINES or len(taken) > MAX_RECORD_BYTES:
            break
    if header is None:
        raise not_utf8(1) if b"\0" in taken else ValueError(NOT_A_FLOW_LOG)
    options = replace(options, header_row=options.header_row or len(taken[: header.end()].splitlines()))
    head = taken[: max(taken.rfind(b"\n"), taken.rfind(b"\r")) + 1] or taken
    table = DelimitedFile(head, lambda: chain([taken], blocks), options)
    # CICFlowMeter writes one column twice, and tools that save its files number the copy.
    columns = {
        field_name(name): name for name in table.names if re.sub(r"\.\d$", "", name) not in set(table.names) - {name}
    }
    decimals: dict[str, str] = {}
    for raw in table.blocks():
        typed = table.cells(raw, list(columns.values()))
        cells = pa.table([tidy(plain_array(column)) for column in typed.columns], list(columns))
        if not decimals:
            numbers = [Reading(name, name, "number") for name in columns if not _NOT_NUMBERS.search(name)]
            decimals = {each.name: each.decimal for each in settle_spelling(numbers, cells, options, table.separator)}
        yield Records(cells, raw["line"].to_numpy(), decimals=decimals)
