"""A table that has been read through once: its size, a sample, its known anomalies and how to read it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hiforest.cli.options import FitOptions, ReadOptions
from hiforest.cli.terminal import progress, say
from hiforest.forest.compiling import on_compile
from hiforest.forest.threads import thread_count
from hiforest.model.fitting import fit_model
from hiforest.model.groups import GROUPED_SAMPLE_ROWS, AnyModel, fit_grouped
from hiforest.model.sampling import MOST_FEATURES, SAMPLE_ROWS
from hiforest.tables.batch import Batch, join_batches, read_batches
from hiforest.tables.inference import infer_readings, match_readings
from hiforest.tables.labels import is_known, label_kinds
from hiforest.tables.names import find_name
from hiforest.tables.opening import open_table
from hiforest.tables.reading import Reading
from hiforest.tables.sampling import Reservoir
from hiforest.tables.table_file import TableFile
from hiforest.tables.words import tidy

Result = TypeVar("Result")

_SAMPLE_CELLS = 1 << 23
_LEAST_SAMPLE_ROWS = 1000
_MOST_THREADS = 8  # each holds a block of the file, and more would only wait for the disk


class SampledTable:
    """With `fitted`, the readings of a saved model, columns are matched to those, not inferred."""

    def __init__(
        self,
        table: TableFile,
        reading: ReadOptions,
        fitting: FitOptions,
        fitted: Sequence[Reading] | None = None,
    ) -> None:
        if len(table.names) > MOST_FEATURES:
            raise ValueError(f"the table has {len(table.names):,} columns, and the limit is {MOST_FEATURES:,}")
        self.table = table
        self.fitting = fitting
        self.threads = thread_count(fitting.jobs)
        self.label = fitting.label and find_name(fitting.label, table.names, "--label")
        self.by = fitting.by and find_name(fitting.by, table.names, "--by")
        if self.label and (self.label == self.by or any(self.label == each.name for each in fitted or ())):
            raise ValueError(f"--label: the model would see column {self.label!r}, and a label is never a feature")
        self.unread: Counter[str] = Counter()  # by column, the cells taken as missing in the last pass
        self.unread_examples: dict[str, str] = {}

        if table.live:
            self._arriving = read_batches(table)
            sample = unlabelled = anomalies = next(self._arriving, join_batches(table, []))
            self.row_count: int | None = None
        else:
            sample, unlabelled, anomalies = self._read_through()
        if fitted is not None:
            self.readings = match_readings(fitted, sample.cells, reading, table.separator)
        elif (self.row_count or 0) < 2:
            raise ValueError(f"the table has {'one row' if self.row_count else 'no rows'}; a model needs at least 2")
        else:
            self._check_labels(unlabelled, anomalies)
            self.readings = infer_readings(
                sample.cells, self.row_count or 0, reading, table.separator, self.label, self.by
            )
        self.sample = sample.read_as(self.readings)
        self.unlabelled = unlabelled.read_as(self.readings) if self.label else self.sample
        self.anomalies = anomalies.read_as(self.readings)

    def _check_labels(self, unlabelled: Batch, anomalies: Batch) -> None:
        """A word for normal rows that we do not know, such as "legit", would pass for a kind of anomaly."""
        if not self.label or 2 * self.known_count <= (self.row_count or 0):
            return
        if len(unlabelled) < 2 or not (self.fitting.normal or len(tidy(unlabelled.text(self.label)).drop_null())):
            [(kind, _)] = Counter(self.kinds(anomalies)).most_common(1)
            raise ValueError(f"--label marks most rows as anomalies, such as {kind!r}; say which labels are --normal")

    @property
    def sample_size(self) -> int:
        wanted = GROUPED_SAMPLE_ROWS if self.by else SAMPLE_ROWS
        return min(wanted, max(_SAMPLE_CELLS // len(self.table.names or "1"), _LEAST_SAMPLE_ROWS))

    def _read_through(self) -> tuple[Batch, Batch, Batch]:
        return self._sampled(read_batches(self.table))

    def _sampled(self, batches: Iterable[Batch]) -> tuple[Batch, Batch, Batch]:
        every, unlabelled, known = (Reservoir(self.table, self.sample_size, self.fitting.seed) for _ in range(3))
        with progress("Reading") as advance:
            for batch, labelled in _side_by_side(self.labelled, batches, self.threads if self.label else 1):
                every.add(batch)
                if self.label:
                    unlabelled.add(batch.take(~labelled))
                    known.add(batch.take(labelled))
                advance(len(batch))
        self.row_count, self.known_count = every.rows_seen, known.rows_seen
        return every.sample(), unlabelled.sample(), known.sample()

    def kinds(self, batch: Batch) -> np.ndarray:
        """Each row's kind of known anomaly, or None."""
        if not self.label:
            return np.full(len(batch), None)
        return label_kinds(batch.text(self.label), self.fitting.normal)

    def labelled(self, batch: Batch) -> np.ndarray:
        return is_known(self.kinds(batch)) if self.label else np.zeros(len(batch), bool)

    def batches(self) -> Iterator[Batch]:
        if not self.table.live:
            yield from read_batches(self.table, self.readings)
        elif len(self.sample):
            yield self.sample
            yield from (batch.read_as(self.readings) for batch in self._arriving)

    def everything(self) -> Batch:
        """The whole table in memory."""
        return join_batches(self.table, list(self.batches())).read_as(self.readings)

    def each(self, work: Callable[[Batch], Result], what: str, bar: bool = True) -> Iterator[tuple[Batch, Result]]:
        """Every batch in order, with the result of `work`, which runs on several batches at once."""
        self.unread.clear()
        threads = 1 if self.table.live else self.threads
        with progress(what, self.row_count, bar and not self.table.live) as advance:
            for batch, result in _side_by_side(work, self.batches(), threads):
                self._count_unread(batch)
                yield batch, result
                advance(len(batch))

    def _count_unread(self, batch: Batch) -> None:
        for column, cells in batch.unread.items():
            self.unread[column] += len(cells)
            self.unread_examples.setdefault(column, cells[0].as_py())

    def fit_rows(self, unlabelled: Batch, anomalies: Batch) -> AnyModel:
        """Only the labels of `anomalies` are looked at."""
        given: dict[str, Any] = {"threads": self.threads}
        if len(anomalies):
            given |= {"anomalies": anomalies.values, "kinds": self.kinds(anomalies).tolist()}
        values = unlabelled.values
        self._count_unread(unlabelled)
        if self.row_count and self.row_count > len(self.sample):
            given["population"] = self.row_count - self.known_count
        if not self.by:
            return fit_model(values, self.fitting.settings(), **given)
        model = fit_grouped(values, self.by, self.fitting.settings(), **given)
        self.table.note(f"Groups of {self.by} that are large enough for a model of their own: {len(model.names)}.")
        return model


def _side_by_side(
    work: Callable[[Batch], Result], batches: Iterable[Batch], threads: int
) -> Iterator[tuple[Batch, Result]]:
    if threads == 1:
        yield from ((batch, work(batch)) for batch in batches)
        return
    threads = min(threads, _MOST_THREADS)
    running: deque[Future[tuple[Batch, Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            running.append(pool.submit(lambda batch: (batch, work(batch)), batch))
            if len(running) > threads + 1:
                yield running.popleft().result()
        yield from (result.result() for result in running)


@contextmanager
def open_sampled(source: Path, reading: ReadOptions, fitting: FitOptions) -> Iterator[SampledTable]:
    announce_compiling()
    fitting.settings()
    with open_table(source, reading) as table:
        yield SampledTable(table, reading, fitting)


def announce_compiling() -> None:
    on_compile(lambda: say("Compiling for this processor; later runs reuse the result ..."))
