"""What every format offers: its names, and its rows in blocks that are cheap to pick from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from hiforest.tables.reading import Reading

BLOCK_CELLS = 1 << 20


class TableFile(ABC):
    """Rows travel *raw*, as an Arrow table in whatever form the format has them (lines, for text).

    They are split into cells only when someone asks, so sampling and copying cost no parsing.
    """

    header: tuple[str, ...]  # as typed
    names: tuple[str, ...]  # stripped and distinct
    notes: list[str]  # what was skipped or assumed; complete once every block has been read
    live = False  # a pipe that is read once, as it arrives
    separator = ","

    @abstractmethod
    def blocks(self) -> Iterator[pa.Table]: ...

    @abstractmethod
    def no_rows(self) -> pa.Table:
        """A raw block with nothing in it."""

    @abstractmethod
    def cells(self, raw: pa.Table, names: Sequence[str]) -> pa.Table:
        """The named columns as the file has them: text, unless the format has types."""

    def model_cells(self, raw: pa.Table, readings: Sequence[Reading]) -> pa.Table:
        """As `cells`, but a format may return numbers where it can parse them faster than text."""
        return self.cells(raw, [reading.column for reading in readings])

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def rows_per_block(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1024)
