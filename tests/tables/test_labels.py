import pyarrow as pa
import pytest

from hiforest.tables.labels import is_known, label_kinds


def test_usual_words():
    kinds = label_kinds(pa.array(["", "0", "No", " BENIGN", "normal.", None, "1.0", "TRUE", "scan "]))
    assert kinds.tolist() == [None] * 6 + ["anomaly", "anomaly", "scan"]
    assert is_known(kinds).tolist() == [False] * 6 + [True] * 3


def test_other_numbers_are_not_guessed():
    labels = pa.array(["1", "-1"])
    with pytest.raises(ValueError, match="such as -1; say which is --normal"):
        label_kinds(labels)
    assert label_kinds(labels, normal=["1"]).tolist() == [None, "anomaly"]
