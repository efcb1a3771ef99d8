"""`--scheduler`: each pass over the table runs on a Dask cluster, where a piece is a small local job."""

import importlib
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from hiforest.cli.job import Job
from hiforest.cli.terminal import progress, say
from hiforest.extras import needing
from hiforest.forest.arrays import aligned
from hiforest.forest.threads import limited_to
from hiforest.report.tally import Tally
from hiforest.tables.batch import Batch, join_batches, read_batches
from hiforest.tables.opening import STANDARD_STREAM
from hiforest.tables.outputs import Outputs
from hiforest.tables.parquet_folder import ParquetFolder, Piece, open_folder
from hiforest.tables.sampling import row_keys

with needing("dask", "--scheduler"):
    import dask
    import distributed

    from hiforest.dask.share import threshold_across

_CONNECTING_SECONDS = 10

Work = Callable[["ScheduledJob", int], Any]  # given the job of one piece, and the piece's number


def on_cluster(address: str) -> tuple[type[Job], Callable[..., Any]]:
    """What stand in for `Job` and `open_table`."""
    return ScheduledJob, partial(_open_connected, address)


@contextmanager
def _open_connected(address: str, source: Path, *_: object) -> Iterator[ParquetFolder]:
    if source == STANDARD_STREAM:
        raise ValueError("--scheduler needs Parquet files that the workers can open, not standard input")
    try:
        table = open_folder(source.resolve(strict=True))
    except ValueError as error:
        raise ValueError(f"--scheduler needs Parquet, and cannot read {source}: {error}") from None
    try:
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler: no Dask scheduler answers at {address!r}: {error}") from None
    with client:
        if not client.nthreads():
            say("Waiting for the cluster's first worker ...")
        try:  # a worker that cannot read a task dies, and the job would wait for another
            client.run_on_scheduler(importlib.import_module, "hiforest")
            client.run(importlib.import_module, "hiforest")
        except ModuleNotFoundError:
            raise ValueError("--scheduler: hiforest must be installed on the scheduler and on every worker") from None
        try:
            yield table
        except (distributed.KilledWorker, CancelledError, RuntimeError) as error:
            raise ValueError(f"the cluster failed: {error}") from None


class ScheduledJob(Job):
    table: ParquetFolder

    def run(self, write: Callable[..., Tally], outputs: Outputs, *paths: Path | None) -> Tally:
        folders = [path and outputs.file(path) for path in paths]
        self.unread.clear()
        total = None
        for tally, unread, examples in self._results("Scoring", partial(_write_piece, write, folders)):
            self.unread.update(unread)
            self.unread_examples = examples | self.unread_examples
            if total is None:
                total = _with_model(tally, self.model)
            else:
                total.merge(tally)
        for folder in filter(None, folders):
            for unfinished in folder.glob(".*"):  # a killed worker's
                unfinished.unlink()
        return cast(Tally, total)

    def scored(self, bar: bool = True) -> Iterator[tuple[Batch, np.ndarray]]:
        """This runs on workers, and the client shows the progress."""
        return super().scored(bar=False)

    def _read_through(self) -> tuple[Batch, Batch, Batch]:
        """Workers send only the rows whose keys are low enough to reach the samples."""
        rows = self.table.row_count
        known = sum(self._results("Counting labels", _count_known)) if self.label else 0
        spare = self.sample_size + 8 * math.sqrt(self.sample_size)  # too few arrive less than once in 1e12 runs
        choose = partial(_low_keys, spare / max(rows - known, 1), spare / max(known, 1))
        samples = self._sampled(Batch(self.table, *found) for found in self._results("Sampling", choose))
        self.row_count, self.known_count = rows, known
        return samples

    def _meet_share(self, share: float) -> None:
        self.model = self.model._replace(threshold=threshold_across(self._tasks(_unlabelled_scores), share))

    def _tasks(self, work: Work) -> list[Any]:
        """The job, and so its model, is one key of the graph, which each worker fetches once."""
        shared = dask.delayed(_Pass(self, work))
        # With no rows there is still one task, so that an output gets the columns.
        return [shared.over(piece, number) for number, piece in enumerate(self.table.pieces or [None])]

    def _results(self, what: str, work: Work) -> Iterator[Any]:
        """In order. Dask runs a lost piece again, and each is counted once."""
        futures = deque(distributed.default_client().compute(self._tasks(work)))
        with progress(what, self.table.row_count) as advance:
            for rows in [piece.rows for piece in self.table.pieces] or [0]:
                yield futures.popleft().result()
                advance(rows)


class _Pass:
    """What workers need of a job: neither its samples nor its list of pieces."""

    def __init__(self, job: ScheduledJob, work: Work) -> None:
        self._state = {name: part for name, part in vars(job).items() if not isinstance(part, Batch | ParquetFolder)}
        self._schema, self._work = job.table.schema, work

    def over(self, piece: Piece | None, number: int) -> Any:
        table = ParquetFolder(self._schema, [piece] if piece else [])
        job = ScheduledJob.__new__(ScheduledJob)
        vars(job).update(self._state, table=table, threads=1, unread=Counter(), unread_examples={})
        job.model = aligned(self._state.get("model"))
        try:
            with limited_to(1):
                return self._work(job, number)
        except FileNotFoundError as error:
            raise ValueError(
                f"a worker cannot find {error.filename}: input and output must be on a file system that all share"
            ) from None


def _count_known(job: ScheduledJob, _: int) -> int:
    return sum(int(job.labelled(batch).sum()) for batch in read_batches(job.table))


def _low_keys(unlabelled: float, known: float, job: ScheduledJob, _: int) -> tuple[pa.Table, np.ndarray]:
    chosen = []
    for batch in read_batches(job.table):
        batch.positions = batch.positions + job.table.pieces[0].first_row
        limit = np.where(job.labelled(batch), known, unlabelled)
        chosen.append(batch.take(row_keys(batch.positions, job.fitting.seed) < limit))
    joined = join_batches(job.table, chosen)
    return joined.raw.combine_chunks(), joined.positions


def _unlabelled_scores(job: ScheduledJob, _: int) -> np.ndarray:
    return np.concatenate([scores[~job.labelled(batch)] for batch, scores in job.scored()])


def _write_piece(
    write: Callable[..., Tally], folders: list[Path | None], job: ScheduledJob, number: int
) -> tuple[Tally, Counter[str], dict[str, str]]:
    with Outputs() as outputs:
        tally = write(job, outputs, *(folder and folder / _part_name(folder, number) for folder in folders))
    return _with_model(tally, None), job.unread, job.unread_examples


def _part_name(folder: Path, number: int) -> str:
    text = re.search(r"\.(csv|tsv|jsonl)(\.gz)?$", folder.name, re.IGNORECASE)
    return f"part-{number:06d}{text[0] if text else '.parquet'}"


def _with_model(tally: Tally, model: Any) -> Tally:
    """A tally travels without its model."""
    tally.model = model
    if tally.evidence:
        tally.evidence.model = model
    return tally
