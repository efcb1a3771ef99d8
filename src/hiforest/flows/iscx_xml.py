"""The XML edition of ISCX 2012, read as a stream: a root, an element per flow, an element per field."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from hiforest.flows.iscx import FIELDS
from hiforest.flows.records import Records, field_name

LARGEST_RECORD = 64 << 20
_FLOW_DEPTH, _FIELD_DEPTH = 2, 3
_field_name = lru_cache(maxsize=256)(field_name)


def xml_records(blocks: Iterable[bytes], encoding: str) -> Iterator[Records]:
    """Text from any other `encoding` has been made UTF-8, whatever its XML declaration says."""
    reader = _FlowReader(None if encoding == "utf-8" else "utf-8")
    unfinished = 0
    for block in chain(blocks, [b""]):
        try:
            reader.parser.Parse(block, not block)
        except expat.ExpatError as error:
            raise ValueError(f"line {error.lineno:,}: broken XML ({expat.ErrorString(error.code)})") from None
        except LookupError as error:
            raise ValueError(str(error)) from None
        unfinished = 0 if reader.flows else unfinished + len(block)
        if unfinished > LARGEST_RECORD:
            reader.refuse(f"no flow ends within {LARGEST_RECORD >> 20} MB")
        if reader.flows:
            yield reader.take()


class _FlowReader:
    def __init__(self, encoding: str | None) -> None:
        self.flows: list[dict[str, str | None]] = []
        self._lines: list[int] = []
        self._depth = self._first_line = 0
        self._flow: dict[str, str | None] = {}
        self._text: list[str] = []
        self.parser = expat.ParserCreate(encoding)
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text.append
        # Entities can grow without bound or point at other files, and flow logs have no use for them.
        self.parser.EntityDeclHandler = lambda *_: self.refuse("XML that declares entities is not read")

    def take(self) -> Records:
        cells = pa.Table.from_pylist(self.flows, pa.schema(dict.fromkeys(FIELDS, pa.string())))
        records = Records(cells, np.array(self._lines), "the flow at line")
        self.flows, self._lines = [], []
        return records

    def refuse(self, problem: str) -> NoReturn:
        raise ValueError(f"line {self.parser.CurrentLineNumber:,}: {problem}")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._text.clear()
        if self._depth == _FLOW_DEPTH:
            self._flow, self._first_line = {}, self.parser.CurrentLineNumber

    def _end(self, tag: str) -> None:
        if self._depth == _FIELD_DEPTH:
            self._flow[_field_name(tag)] = "".join(self._text).strip() or None
        elif self._depth == _FLOW_DEPTH and not tag.endswith(":schema"):  # database exports embed one
            self.flows.append(self._flow)
            self._lines.append(self._first_line)
        self._depth -= 1
