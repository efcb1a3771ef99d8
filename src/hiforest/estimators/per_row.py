"""Arguments that have one entry for each row: weights, labels and targets."""

from typing import Any

import numpy as np

from hiforest.model.cells import CATEGORY, codes, floats, kind_of
from hiforest.model.containers import arrow_columns, is_dask, is_frame, is_sparse, take_rows

_LABEL_FORMS = "a mask (booleans, or 0 and 1), or names of kinds with None for the unlabelled rows"


def read_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    _check_length("sample_weight", weights.shape, rows)
    if rows and not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def read_known_anomalies(known_anomalies: Any, rows: int) -> tuple[np.ndarray, list[str] | None]:
    """The positions of the labelled rows, and their kinds if these were named."""
    if known_anomalies is None:
        return np.empty(0, np.intp), None
    if is_dask(known_anomalies):
        from hiforest.dask.partitions import each_partition

        parts = each_partition(_labelled, known_anomalies)
    else:
        parts = (_labelled(known_anomalies, rows),)
    starts = np.cumsum([0, *(length for length, _, _ in parts)])
    _check_length("known_anomalies", (int(starts[-1]),), rows)
    positions = np.concatenate([start + found for start, (_, found, _) in zip(starts[:-1], parts, strict=True)])
    if 0 < len(positions) == rows:
        raise ValueError(f"known_anomalies marks every row as an anomaly. It must be {_LABEL_FORMS}.")
    return positions, [kind for _, _, kinds in parts for kind in kinds] or None


def with_known(verdicts: np.ndarray, known_anomalies: Any) -> np.ndarray:
    """The verdicts, with -1 for the labelled rows."""
    verdicts = verdicts.copy()
    verdicts[_labelled(known_anomalies)[1]] = -1
    return verdicts


def _labelled(known_anomalies: Any, rows: int | None = None) -> tuple[int, np.ndarray, list[str]]:
    """The number of entries, the positions of those that are labels, and any names that these have."""
    values = np.asarray(known_anomalies)
    rows, kinds = len(values) if rows is None else rows, []
    _check_length("known_anomalies", values.shape, rows)
    if values.dtype.kind not in "fiub":
        column = _arrow_column("known_anomalies", known_anomalies)
        if kind_of("known_anomalies", column) == CATEGORY:
            which, names = codes(column)
            values = np.array([bool(name) for name in names])[which]
            kinds = [str(names[index]) for index in which[values]]
        else:
            values = floats(column) if column.null_count < rows else np.zeros(rows)
    positions = np.flatnonzero(values if values.dtype == bool else np.abs(values) > 0)
    if np.any(values[positions] != 1):
        stray = next(value for value in values[positions] if value != 1)
        raise ValueError(f"known_anomalies holds {stray}, but must be {_LABEL_FORMS}.")
    return rows, positions, kinds


def read_kinds(kinds: Any, rows: int) -> list[str | None] | None:
    """A name or None for each row, from one name for all or from a sequence."""
    if kinds is None:
        return None
    if isinstance(kinds, str):
        return [kinds] * rows
    _check_length("kinds", np.asarray(kinds).shape, rows)
    which, names = codes(_arrow_column("kinds", kinds))
    return [names[index] or None for index in which]


def keep_rows(data: Any, keep: np.ndarray) -> Any:
    """The rows or entries under a mask, in the container they came in."""
    if data is None:
        return None
    length = data.shape[0] if hasattr(data, "shape") else len(data)
    if length != len(keep):
        raise ValueError(f"X has {len(keep)} rows, but what goes with it has {length} entries.")
    if type(data).__module__.startswith("pyarrow") and not is_frame(data):
        return data.filter(keep)
    positions = np.flatnonzero(keep)
    if isinstance(data, list | tuple):
        return type(data)(data[position] for position in positions)
    if isinstance(data, range):
        return np.asarray(data)[positions]
    if is_sparse(data):
        return take_rows(data, positions).asformat(data.format)
    return take_rows(data, positions)


def _check_length(name: str, shape: tuple[int, ...], rows: int) -> None:
    if shape != (rows,):
        raise ValueError(f"{name} needs one entry for each of the {rows} rows, but has shape {shape}.")


def _arrow_column(name: str, values: Any) -> Any:
    try:
        return arrow_columns(np.asarray(values, dtype=object).reshape(-1, 1))[0]
    except ValueError:
        raise ValueError(f"{name} mixes names with other values: use None where there is no name.") from None
