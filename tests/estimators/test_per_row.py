import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hiforest.estimators.per_row import keep_rows, read_kinds, read_known_anomalies, read_weights

SEQUENCES = [list, tuple, np.array, pd.Series, pl.Series, pa.array, lambda values: pa.chunked_array([values])]


@pytest.mark.parametrize("sequence", SEQUENCES)
@pytest.mark.parametrize(
    ("labels", "kinds"),
    [
        ([False, True, False, True], None),
        ([None, True, False, True], None),
        ([0, 1, 0, 1], None),
        ([None, 1, 0, 1], None),
        ([np.nan, 1.0, 0.0, 1.0], None),
        ([None, "scan", None, "flood"], ["scan", "flood"]),
        (["", "scan", "", "flood"], ["scan", "flood"]),
    ],
    ids=str,
)
def test_known_anomalies_in_every_form(sequence, labels, kinds):
    positions, found = read_known_anomalies(sequence(labels), 4)
    assert (positions.tolist(), found) == ([1, 3], kinds)


@pytest.mark.parametrize("labels", [[np.nan, "scan"], [pd.NA, "scan"], pd.Categorical([None, "scan"])])
def test_the_missing_values_of_pandas_are_unlabelled(labels):
    assert read_known_anomalies(labels, 2)[1] == ["scan"]


@pytest.mark.parametrize("labels", [None, [None] * 3, [False] * 3, [""] * 3])
def test_no_labels(labels):
    assert len(read_known_anomalies(labels, 3)[0]) == 0


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, -1, 1], "holds -1"),
        ([0, 1, 2], "holds 2"),
        (["normal", "normal", "scan"], "every row"),
        ([0, 0, "scan"], "mixes names"),
        ([2], "each of the 3 rows"),
    ],
)
def test_labels_that_could_be_misread_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        read_known_anomalies(labels, 3)


def test_kinds():
    assert read_kinds("scan", 2) == ["scan", "scan"]
    assert read_kinds(pd.Series(["a", "b"]), 2) == ["a", "b"]
    with pytest.raises(ValueError, match="each of the 2 rows"):
        read_kinds(["a"], 2)
    assert read_kinds(["a", None], 2) == ["a", None]
    assert read_kinds([], 0) == []


@pytest.mark.parametrize("weights", [[1, -1], [0, 0], [1, np.nan], [1, np.inf], [1], [[1, 1]]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        read_weights(weights, 2)


@pytest.mark.parametrize("sequence", SEQUENCES)
def test_targets_stay_in_their_container(sequence):
    targets = sequence([5, 6, 7])
    kept = keep_rows(targets, np.array([True, False, True]))
    assert type(kept) is type(targets)
    assert np.asarray(kept).tolist() == [5, 7]
    with pytest.raises(ValueError, match="X has 2 rows"):
        keep_rows(targets, np.array([True, False]))
