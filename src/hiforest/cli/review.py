"""`hiforest review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hiforest.answers import ANOMALY, UNDO, VERDICTS
from hiforest.cli.options import FitOptions, Input, ModelFile, ReadOptions
from hiforest.cli.terminal import say, say_wrapped
from hiforest.wording import count, number, printable, shortened

if TYPE_CHECKING:
    from hiforest.review import Question, Review
    from hiforest.tables.batch import Batch

MOST_ROWS = 10_000_000
_CELLS_SHOWN = 40
_QUIT = "quit"
_PROMPT = "[a]nomaly [{}], [n]ormal, [s]kip, [e]nough, [u]ndo, [q]uit > "

LabelFile = Annotated[
    Path | None,
    Option("--answers", metavar="FILE", help="The label file.  [default: INPUT.labels.jsonl]"),
]
NewModel = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Save the model that has learnt the answers.")
]


def review(
    source: Input,
    reading: ReadOptions,
    fitting: FitOptions,
    model: ModelFile = None,
    label_file: LabelFile = None,
    output: NewModel = None,
) -> None:
    """Label the most suspicious rows, one at a time. Each answer changes what is shown next.

    "enough" turns from the anomalies found so far, to look for other kinds. Answers are saved as they are given.
    Run the same command again to go on where you stopped.

    \b
    Examples:
      hiforest review today.csv --model normal.model -o reviewed.model
      hiforest review trips.csv
    """
    from hiforest.cli.job import open_job
    from hiforest.cli.summary import say_written
    from hiforest.review import Review
    from hiforest.tables.opening import STANDARD_STREAM
    from hiforest.tables.outputs import Outputs

    if source == STANDARD_STREAM:
        raise ValueError("the answers come from standard input, so the table must be a file")
    if fitting.label:
        raise ValueError("review takes no --label: learn it with `hiforest fit --label`, and pass that --model")
    label_file = label_file or source.with_name(f"{source.name}.labels.jsonl")
    if output and output.resolve() == label_file.resolve():
        raise ValueError(f"the model and the answers would both go to {output}")
    with Outputs(source, model) as outputs:
        outputs.reserve(output)
        with open_job(source, reading, fitting, model) as job:
            if (job.row_count or 0) > MOST_ROWS:
                raise ValueError(f"review holds at most {MOST_ROWS:,} rows: pick them with `hiforest score --alerts`")
            rows = job.everything()
            session = Review(job.model, rows.values, label_file, job.threads)
            if session.answers:
                say(f"Going on from {count(len(session.answers), 'answer')} in {label_file}.")
            _converse(session, rows)
            if output:
                job.save(outputs.file(output), session.model)
    found = len(session.rows(ANOMALY))
    say(f"{label_file} holds {count(len(session.answers), 'answer')} (anomalies: {found:,}).")
    say_written(output)


def _converse(session: "Review", rows: "Batch") -> None:
    for question in session:
        _show(question, rows)
        verdict, kind = _ask(question.nearest_kind)
        if verdict == _QUIT:
            return
        if verdict == UNDO:
            session.undo()
        else:
            session.answer(question.row, verdict, kind)
    say("No row is left to review.")


def _show(question: "Question", rows: "Batch") -> None:
    import numpy as np

    cells = rows.take(np.array([question.row])).cells.to_pylist()[0]
    filled = [
        f"{shortened(name, 30)}={shortened(str(cell), 40)}" for name, cell in cells.items() if cell not in (None, "")
    ]
    more = f" and {len(filled) - _CELLS_SHOWN:,} more" if len(filled) > _CELLS_SHOWN else ""
    say()
    say(f"Row {question.row + 1:,}: score {number(question.score)}, p-value {number(question.p_value)}")
    say_wrapped("  ".join(filled[:_CELLS_SHOWN]) + more)
    say_wrapped(f"Why: {question.reason}")
    if question.nearest_kind:
        say_wrapped(f"Resembles: {question.nearest_kind}")


def _ask(likely_kind: str | None) -> tuple[str, str | None]:
    """An answer and its kind. Any start of a word will do; the end of input, or Ctrl-C, means quit."""
    while True:
        print(_PROMPT.format(printable(shortened(likely_kind or "KIND", 30))), end="", file=sys.stderr, flush=True)
        try:
            line = sys.stdin.readline()
        except KeyboardInterrupt:
            line = ""
        if not line or not sys.stdin.isatty():
            say(line.strip())
        word, _, kind = " ".join((line or _QUIT).split()).partition(" ")
        for verdict in (*VERDICTS, UNDO, _QUIT):
            if word and verdict.startswith(word.lower()) and (verdict == ANOMALY or not kind):
                return verdict, (kind or likely_kind) if verdict == ANOMALY else None
        if not sys.stdin.isatty() and word:
            # Asking again would pair each later line of a script with the wrong row.
            raise ValueError(f"{line.strip()!r} is not an answer; the earlier answers are saved")
