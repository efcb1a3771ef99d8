"""How a sheet shows its numbers (007, 12%, $5.00), which calamine does not tell."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

_ROWS_READ = 300


def number_formats(path: Path, sheet: str, first_row: int) -> dict[int, str | int]:
    """By column, a pattern or a built-in format's number, where the numbers from `first_row` on begin with just one.

    Rows and columns count from 0.
    """
    from xlsxwriter.utility import xl_cell_to_rowcol

    with ZipFile(path) as archive:
        styles = fromstring(archive.read("xl/styles.xml"))
        patterns = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/*")}
        numbers = (each.get("numFmtId", "0") for each in styles.iterfind("{*}cellXfs/*"))
        of_style = {str(style): patterns.get(number) or int(number) for style, number in enumerate(numbers)}
        found = defaultdict(set)
        for cell in _cells(archive, sheet):
            row, column = xl_cell_to_rowcol(cell.get("r", ""))
            if row > first_row + _ROWS_READ or "r" not in cell.attrib:
                break
            if row >= first_row and len(cell) and cell.get("t", "n") == "n":
                found[column].add(of_style.get(cell.get("s", "0"), 0))
    return {column: formats.pop() for column, formats in found.items() if len(formats) == 1}


def _cells(archive: ZipFile, sheet: str) -> Iterator[Element]:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    links = {link for each in sheets if each.get("name") == sheet for key, link in each.items() if key.endswith("}id")}
    for part in fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        if part.get("Id") in links:
            with archive.open("xl/" + part.attrib["Target"].removeprefix("/xl/")) as file:
                yield from (element for _, element in iterparse(file) if element.tag.endswith("}c"))
