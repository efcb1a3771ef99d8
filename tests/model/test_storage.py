import io
import json
import pickle
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from frames import trips
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest.model.archive import METADATA, write_archive
from hiforest.model.fitting import fit_model
from hiforest.model.settings import Settings
from hiforest.model.storage import VERSION, load_model, load_reading, save_model

TRAIN, ROWS = trips(200), trips(70, seed=1)
fuzz = settings(deadline=None, derandomize=True, max_examples=150)


@pytest.fixture(scope="module", params=["robust", "paper", "plain"])
def model(request):
    model = fit_model(TRAIN, Settings(scoring=request.param, n_estimators=3, max_samples=16))
    if request.param == "plain":
        return model
    return model.with_anomalies(ROWS[:2], ["a", "b"]).with_normals(ROWS[2:4])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


@pytest.fixture(scope="module")
def content(model, path):
    save_model(model, path)
    return path.read_bytes()


def unpack(content):
    with np.load(io.BytesIO(content)) as npz:
        arrays = dict(npz)
    return json.loads(arrays.pop(METADATA)), arrays


def repack(path, metadata, arrays):
    with path.open("wb") as file:
        write_archive(file, metadata, arrays)


def slots(node):
    """Every (container, key) of a JSON value."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots(node[key])


def refuses_or_works(path):
    try:
        model = load_model(path)
    except ValueError as error:
        assert "\n" not in str(error)
        return
    # Altered numbers may overflow, and an altered name no longer matches the table.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), suppress(ValueError):
        assert model.p_values(model.score(ROWS)).shape == (70,)
        assert model.score(ROWS[:1]).shape == (1,)
        assert model.explain(ROWS).shape == ROWS.shape
        assert len(model.nearest_kind(ROWS)) == 70


def test_a_loaded_model_gives_the_same_answers_and_the_same_file(model, content, path):
    path.write_bytes(content)
    loaded = load_model(path)
    for call in "score", "explain", "nearest_kind":
        np.testing.assert_array_equal(getattr(loaded, call)(ROWS), getattr(model, call)(ROWS))
    assert (loaded.settings, loaded.threshold) == (model.settings, model.threshold)
    save_model(loaded, path)
    assert path.read_bytes() == content


def test_how_columns_were_read_is_kept(model, path):
    save_model(model, path, reading='{"é": 1}')
    assert load_reading(path) == '{"é": 1}'


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_every_version_loads_with_the_same_scores(version):
    folder = Path(__file__).parent / "kept" / f"version-{version}"
    rows = pq.read_table(folder / "scored.parquet")
    scores = load_model(folder / "model.npz").score(rows.drop_columns("score"))
    np.testing.assert_allclose(scores, rows["score"], rtol=1e-4, atol=1e-6)


def test_a_newer_file_asks_for_an_upgrade(content, path):
    metadata, arrays = unpack(content)
    repack(path, metadata | {"version": VERSION + 1}, arrays)
    with pytest.raises(ValueError, match=rf"version {VERSION + 1}.*upgrade"):
        load_model(path)


def test_other_files_are_named_as_such(path):
    npz = io.BytesIO()
    np.savez_compressed(npz, X=np.ones(3))
    for other in b"", b"a,b\n1,2\n", pickle.dumps({}), npz.getvalue():
        path.write_bytes(other)
        with pytest.raises(ValueError, match="is not a hiforest model file"):
            load_model(path)
    with pytest.raises(FileNotFoundError):
        load_model(path.with_name("absent"))


def test_a_pickled_array_is_never_unpickled(content, path):
    marker = path.with_name("unpickled")

    class Marking:
        def __reduce__(self):
            return Path.touch, (marker,)

    metadata, arrays = unpack(content)
    with path.open("wb") as file:
        np.savez(file, **dict.fromkeys(arrays, np.array([Marking()])))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(METADATA, json.dumps(metadata))
    with pytest.raises(ValueError, match="not a plain array"):
        load_model(path)
    assert not marker.exists()


def test_deep_nesting_is_an_error(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(METADATA, "[" * 100_000)
    with pytest.raises(ValueError, match="cut-off or altered"):
        load_model(path)


def test_a_cut_off_file_says_so(content, path):
    for length in np.linspace(2, len(content) - 1, 40, dtype=int):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut-off or altered"):
            load_model(path)


@fuzz
@given(st.data())
def test_a_flipped_bit_is_noticed_or_changes_nothing(content, path, data):
    altered = bytearray(content)
    altered[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(altered)
    try:
        loaded = load_model(path)
    except ValueError:
        return
    save_model(loaded, path)
    assert path.read_bytes() == content


@fuzz
@given(st.data())
def test_altered_metadata_with_a_valid_checksum_is_refused_or_works(content, path, data):
    metadata, arrays = unpack(content)
    every_slot = list(slots(metadata))
    container, key = every_slot[data.draw(st.integers(0, len(every_slot) - 1))]
    odd = [
        None,
        True,
        -1,
        0,
        1,
        10**9,
        2**63,
        1e300,
        "",
        "date",
        "paper",
        [],
        {},
        {"$": "nan"},
        {"$": "array"},
    ]
    container[key] = data.draw(st.sampled_from(odd))
    repack(path, metadata, arrays)
    refuses_or_works(path)


def with_one_cell(array, value):
    changed = array.copy()
    if array.dtype.kind in "iu":
        value = min(max(np.nan_to_num(value).item(), np.iinfo(array.dtype).min), np.iinfo(array.dtype).max)
    changed.reshape(-1)[:1] = value
    return changed


ARRAY_CHANGES = {
    "shorter": lambda array: array[:-1],
    "narrower": lambda array: array[..., :-1],
    "longer": lambda array: np.concatenate([array, array]),
    "empty": lambda array: array[:0],
    "nested": lambda array: array[None],
    "reversed": lambda array: array[::-1],
    "zeros": np.zeros_like,
    "other type": lambda array: np.zeros(array.shape, np.int8 if array.dtype.kind == "f" else np.float32),
    "huge": lambda array: with_one_cell(array, np.inf),
    "negative": lambda array: with_one_cell(array, -1e9),
    "not a number": lambda array: with_one_cell(array, np.nan),
}


@pytest.mark.parametrize("change", ARRAY_CHANGES.values(), ids=ARRAY_CHANGES)
def test_an_altered_array_with_a_valid_checksum_is_refused_or_works(content, path, change):
    metadata, arrays = unpack(content)
    for name, array in arrays.items():
        repack(path, metadata, arrays | {name: change(array)})
        refuses_or_works(path)
