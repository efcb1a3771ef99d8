"""What a user can say about a file, where it cannot be worked out from the file itself."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    ignore: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    encoding: str = "utf-8"
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
