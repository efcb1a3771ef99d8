"""The label file of a review: JSON lines, each safely on disk before the next question is asked."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

ANOMALY, NORMAL, SKIP, ENOUGH = VERDICTS = ("anomaly", "normal", "skip", "enough")
UNDO = "undo"
_FORMAT, _VERSION = "hiforest-labels", 1


class Answer(NamedTuple):
    row: int  # counted from 0
    verdict: str  # one of VERDICTS, or UNDO to withdraw the row's answer
    kind: str | None
    cells: dict[str, str | None]  # to tell that the row is still the one that was judged


def read_answers(path: Path) -> list[Answer]:
    """The answers in the order given. A file that does not exist yet has none."""
    lines = _whole_lines(path.read_bytes()).splitlines() if path.exists() else []
    if not lines:
        return []
    header = _parsed(lines[0])
    if header.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a hiforest label file.")
    if header.get("version") != _VERSION:
        raise ValueError(f"{path} is not a label file of version {_VERSION}: upgrade hiforest to read it.")
    answers = []
    for number, line in enumerate(lines[1:], start=2):
        if not line.strip():
            continue
        answer = Answer._make(map(_parsed(line).get, Answer._fields))
        if not (
            type(answer.row) is int
            and answer.verdict in (*VERDICTS, UNDO)
            and isinstance(answer.kind, str | None)
            and isinstance(answer.cells, dict)
        ):
            raise ValueError(f"{path}, line {number}: not an answer. Correct or delete that line.")
        answers.append(answer)
    return answers


def append_answer(path: Path, answer: Answer | None) -> None:
    """With no answer, only makes sure that the file exists and can be written."""
    with path.open("a+b") as file:
        file.seek(0)
        kept = _whole_lines(file.read())
        file.truncate(len(kept))
        entries: list[dict[str, Any]] = [] if kept else [{"format": _FORMAT, "version": _VERSION}]
        entries += [answer._asdict()] if answer else []
        text = "".join(json.dumps(entry) + "\n" for entry in entries)
        file.write((text if not kept or kept.endswith(b"\n") else "\n" + text).encode())
        file.flush()
        os.fsync(file.fileno())


def _whole_lines(content: bytes) -> bytes:
    """Without a last answer that a crash or a full disk cut short."""
    before, line_end, last = content.rpartition(b"\n")
    return before + line_end if line_end and not _parsed(last) else content


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}
