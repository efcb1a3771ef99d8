"""A table and its model, fitted on it or loaded from a file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from hiforest.cli.options import FitOptions, ReadOptions
from hiforest.cli.sampled import SampledTable, announce_compiling
from hiforest.model.storage import load_contents, save_model
from hiforest.model.threshold import threshold_for_share
from hiforest.report.tally import Tally
from hiforest.tables.batch import Batch
from hiforest.tables.names import find_names
from hiforest.tables.opening import open_table
from hiforest.tables.outputs import Outputs
from hiforest.tables.reading import Reading, readings_from_json, readings_to_json
from hiforest.tables.table_file import TableFile
from hiforest.wording import listed, percent

_SETTLED_AT_FIT = ("by", "novelty", "scoring", "trees", "categorical", "numeric")


class Job(SampledTable):
    def __init__(
        self,
        table: TableFile,
        reading: ReadOptions,
        fitting: FitOptions,
        device: str = "cpu",
        model: Any = None,
        fitted: Sequence[Reading] | None = None,
    ) -> None:
        super().__init__(table, reading, fitting, fitted)
        self.device = device
        self.threshold_rule = "from the data, with no share fixed in advance"
        if fitting.share is not None:
            self.threshold_rule = f"to flag {percent(fitting.share)} of the rows"
        elif model is not None:
            self.threshold_rule = "when the model was fitted"
        self.model = self.fit_rows(self.unlabelled, self.anomalies) if model is None else model
        self._scores: np.ndarray | None = None
        sampled_all = model is None and len(self.sample) == self.row_count
        if fitting.share is not None and self.row_count and not sampled_all:
            self._meet_share(fitting.share)

    def scored(self, bar: bool = True) -> Iterator[tuple[Batch, np.ndarray]]:
        """Every batch in order, with its rows' scores."""
        return self.each(self._score, "Scoring", bar)

    def run(self, write: Callable[..., Tally], outputs: Outputs, *paths: Path | None) -> Tally:
        """`write(job, outputs, *paths)` makes the pass over the table. A cluster calls it for each piece."""
        return write(self, outputs, *paths)

    def with_known(self, batch: Batch, scores: np.ndarray) -> np.ndarray:
        """The scores, with those of labelled anomalies raised past the threshold."""
        if not self.label:
            return scores
        least_outlier = np.nextafter(self.model.threshold, np.inf)
        return np.where(self.labelled(batch), np.maximum(scores, least_outlier), scores)

    def allow_false_alarms(self, rate: float) -> None:
        """Flag exactly the rows whose p-value is at most `rate`."""
        calibration = self.model.calibration
        just_above = self.model.p_values(np.nextafter(calibration, np.inf))
        if rate < just_above[-1]:
            raise ValueError(
                f"--false-alarm-rate: the model was calibrated on {len(calibration):,} rows, "
                f"so the lowest rate that it can promise is {np.ceil(just_above[-1] * 1e5) / 1e5:g}"
            )
        self.model = self.model._replace(threshold=float(calibration[np.argmax(just_above <= rate)]))
        self.threshold_rule = f"for {percent(rate)} false alarms"

    def save(self, path: Path, model: Any = None) -> None:
        """Save the model, or a later version of it, with how its columns were read."""
        save_model(self.model if model is None else model, path, readings_to_json(self.readings))

    def _score(self, batch: Batch) -> np.ndarray:
        values = batch.values
        if self._scores is not None:
            return self._scores[batch.positions]
        # Batches already run side by side, unless there is just one at a time.
        alone = self.table.live or len(batch) == self.row_count
        return self.model.score(values, self.threads if alone else 1, self.device)

    def _meet_share(self, share: float) -> None:
        """A sample would give the share only roughly, so score every row first."""
        scores, counted = np.empty(self.row_count or 0), np.ones(self.row_count or 0, bool)
        for batch, batch_scores in self.scored():
            scores[batch.positions] = batch_scores
            counted[batch.positions] = ~self.labelled(batch)
        self.model = self.model._replace(
            threshold=threshold_for_share(scores[counted] if self.label else scores, share)
        )
        self._scores = scores


@contextmanager
def open_job(
    source: Path,
    reading: ReadOptions,
    fitting: FitOptions,
    model_file: Path | None = None,
    device: str = "cpu",
    live: bool = False,
    scheduler: str | None = None,
) -> Iterator[Job]:
    """With `live` and a model file, rows from a pipe are scored as they arrive, and can be read just once."""
    announce_compiling()
    fitting.settings()
    job_type, opened = Job, open_table
    if scheduler is not None:
        from hiforest.cli.scheduled import on_cluster

        job_type, opened = on_cluster(scheduler)
    elif device == "cuda":
        from hiforest.backends.gpu.device import current_device

        current_device()  # without a GPU, fail before the file is read
    if model_file is None:
        with opened(source, reading) as table:
            yield job_type(table, reading, fitting, device)
        return

    _refuse_fit_options(reading, fitting)
    model, recorded, _ = load_contents(model_file)
    fitted = readings_from_json(recorded) if recorded else _readings_of(model)
    live_names = [each.name for each in fitted] if live and fitting.share is None else None
    if not model.columns.named and live_names:
        live_names = []
    with opened(source, reading, live_names) as table:
        if not model.columns.named:
            fitted = _by_position(fitted, table, reading, fitting)
        yield job_type(table, reading, fitting, device, model, fitted)


def _refuse_fit_options(*groups: ReadOptions | FitOptions) -> None:
    for group in groups:
        for field in fields(group):
            given = getattr(group, field.name) != getattr(type(group)(), field.name)
            if given and field.name in _SETTLED_AT_FIT:
                raise ValueError(f"--{field.name} is settled when a model is fitted, so it cannot go with --model")


def _readings_of(model: Any) -> list[Reading]:
    """For a model fitted in Python, whose file says what each column held but not how it was spelled."""
    kinds = {"duration": "number", "empty": "category"}
    levels = (categories.levels for categories in model.columns.categories)
    return [
        Reading(name, name, kinds.get(kind, kind), categories=next(levels) if kind == "category" else ())
        for name, kind in zip(model.columns.names, model.columns.kinds, strict=True)
    ]


def _by_position(
    fitted: Sequence[Reading], table: TableFile, reading: ReadOptions, fitting: FitOptions
) -> list[Reading]:
    """A model fitted on an array has no names to match."""
    ignored = find_names([*reading.ignore, *filter(None, [fitting.label])], table.names, "--ignore")
    names = [name for name in table.names if name not in ignored]
    if len(names) != len(fitted):
        raise ValueError(
            f"the model was fitted on {len(fitted)} unnamed columns, but the table has {len(names)} "
            f"({listed(names)}); --ignore those that it never saw"
        )
    return [replace(each, name=name) for each, name in zip(fitted, names, strict=True)]
