"""Fit on the client, from the same rows that a fit in memory would draw."""

from typing import Any

import dask
import numpy as np

from hiforest.dask.partitions import Partitioned
from hiforest.dask.share import threshold_across
from hiforest.model.containers import Table, as_table
from hiforest.model.fitting import fit_model
from hiforest.model.groups import GROUPED_SAMPLE_ROWS, AnyModel, fit_grouped
from hiforest.model.settings import Settings


def fit_partitioned(
    table: Partitioned,
    by: str | None,
    settings: Settings,
    *,
    sample_weight: np.ndarray | None,
    exclude: np.ndarray | None = None,
    **options: Any,
) -> AnyModel:
    exclude = np.empty(0, np.intp) if exclude is None else exclude
    automatic = settings._replace(contamination="auto")
    model: AnyModel
    if by is None:
        model = fit_model(table, automatic, exclude=exclude, sample_weight=sample_weight, **options)
    else:
        rows = table.shape[0]
        drawn = np.sort(np.random.default_rng(settings.seed).choice(rows, min(rows, GROUPED_SAMPLE_ROWS), False))
        weights = None if sample_weight is None else sample_weight[drawn]
        labelled = np.flatnonzero(np.isin(drawn, exclude))
        options["population"] = rows - len(exclude) if rows > len(drawn) else None
        model = fit_grouped(table[drawn], by, automatic, exclude=labelled, sample_weight=weights, **options)
    if settings.contamination == "auto":
        return model
    shared = dask.delayed(_Scoring(model))
    scores = [shared.unlabelled(*part) for part in zip(table.parts, table.within(exclude), strict=True)]
    return model._replace(settings=settings, threshold=threshold_across(scores, float(settings.contamination)))


class _Scoring:
    """Dask would take the model's own tuples apart, and copy them into every task."""

    def __init__(self, model: AnyModel) -> None:
        self.model = model

    def unlabelled(self, part: Table, labelled: np.ndarray) -> np.ndarray:
        return np.delete(self.model.score(as_table(part), 1), labelled)
