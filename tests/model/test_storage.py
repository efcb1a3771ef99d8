import io
import json
import pickle
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from specimens import SPECIMENS, answers, specimen

from hiforest import load
from hiforest.model.archive import METADATA, write_archive
from hiforest.model.reasons import reasons
from hiforest.model.storage import VERSION, load_contents, save_model

fuzz = settings(deadline=None, derandomize=True, max_examples=50)


@pytest.fixture(scope="module", params=SPECIMENS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return specimen(name)[0].model_


@pytest.fixture(scope="module")
def rows(name):
    return specimen(name)[1]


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


def refuses_or_works(path, rows):
    try:
        model = load_contents(path).model
    except ValueError as error:
        assert "\n" not in str(error)
        return
    # Altered numbers may overflow, and an altered name no longer matches the table.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning), suppress(ValueError):
        assert model.p_values(model.score(rows)).shape == (len(rows),)
        assert model.score(rows[:1]).shape == (1,)
        assert len(reasons(model, rows[:5])) == len(model.nearest_kind(rows[:5])) == 5
        assert len(model.with_anomalies(rows[:1]).components(rows).centroid) == len(rows)


def parts(value):
    """Every optional part and array of a model, with whether it holds anything."""
    if hasattr(value, "_fields"):
        for field, part in value._asdict().items():
            yield f"{type(value).__name__}.{field}", part is not None and np.size(part if hasattr(part, "size") else 1)
            yield from parts(part)
    elif isinstance(value, tuple):
        for part in value:
            yield from parts(part)


def test_the_specimens_use_every_part_of_a_model():
    found = [part for name in SPECIMENS for part in parts(specimen(name)[0].model_)]
    unused = {field for field, _ in found} - {field for field, used in found if used}
    assert not unused, "add a model that has these to tests/specimens.py"


def test_a_loaded_model_gives_the_same_answers_and_the_same_file(model, rows, content, path):
    path.write_bytes(content)
    loaded = load_contents(path).model
    for call in "score", "explain", "nearest_kind":
        np.testing.assert_array_equal(getattr(loaded, call)(rows), getattr(model, call)(rows))
    assert (loaded.settings, loaded.threshold) == (model.settings, model.threshold)
    save_model(loaded, path)
    assert path.read_bytes() == content


def test_how_columns_were_read_is_kept(model, path):
    save_model(model, path, reading='{"é": 1}')
    assert load_contents(path).reading == '{"é": 1}'


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_every_version_loads_with_the_same_scores(version):
    folder = Path(__file__).parent / "kept" / f"version-{version}"
    assert list(folder.glob("*.npz")), "run tests/model/make_kept_model.py"
    for file in folder.glob("*.npz"):
        kept = pq.read_table(file.with_suffix(".answers.parquet")).to_pydict()
        found = answers(load(file), pq.read_table(file.with_suffix(".rows.parquet")))
        for answer, wanted in kept.items():
            if found[answer].dtype.kind == "f":
                slack = 0.01 if answer == "p_value" else 1e-6  # a rank moves by whole steps
                np.testing.assert_allclose(found[answer], wanted, rtol=1e-4, atol=slack, err_msg=f"{file} {answer}")
            else:
                assert found[answer].tolist() == wanted, f"{file} {answer}"


def test_a_newer_file_asks_for_an_upgrade(content, path):
    metadata, arrays = unpack(content)
    repack(path, metadata | {"version": VERSION + 1}, arrays)
    with pytest.raises(ValueError, match=rf"version {VERSION + 1}.*upgrade"):
        load_contents(path)


def test_other_files_are_named_as_such(path):
    npz = io.BytesIO()
    np.savez_compressed(npz, X=np.ones(3))
    for other in b"", b"a,b\n1,2\n", pickle.dumps({}), npz.getvalue():
        path.write_bytes(other)
        with pytest.raises(ValueError, match="is not a hiforest model file"):
            load_contents(path)
    with pytest.raises(FileNotFoundError):
        load_contents(path.with_name("absent"))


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
        load_contents(path)
    assert not marker.exists()


def test_deep_nesting_is_an_error(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(METADATA, "[" * 100_000)
    with pytest.raises(ValueError, match="cut-off or altered"):
        load_contents(path)


def test_a_cut_off_file_says_so(content, path):
    for length in np.linspace(2, len(content) - 1, 40, dtype=int):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut-off or altered"):
            load_contents(path)


@fuzz
@given(st.data())
def test_a_flipped_bit_is_noticed_or_changes_nothing(content, path, data):
    altered = bytearray(content)
    altered[data.draw(st.integers(0, len(content) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(altered)
    try:
        loaded = load_contents(path).model
    except ValueError:
        return
    save_model(loaded, path)
    assert path.read_bytes() == content


@fuzz
@given(st.data())
def test_altered_metadata_with_a_valid_checksum_is_refused_or_works(content, rows, path, data):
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
    refuses_or_works(path, rows)


def with_one_cell(array, place, value):
    changed = array.copy()
    if array.dtype.kind in "iu":
        value = min(max(np.nan_to_num(value).item(), np.iinfo(array.dtype).min), np.iinfo(array.dtype).max)
    changed.reshape(-1)[place : place + 1] = value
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
}
CELLS = [np.inf, -np.inf, np.nan, -1e9, 1e9, 1e38, -1, 0, 1, 31, 255, 256]


@fuzz
@given(st.integers())
def test_an_altered_array_with_a_valid_checksum_is_refused_or_works(content, rows, path, seed):
    random, (metadata, arrays) = Random(seed), unpack(content)
    name, array = random.choice(list(arrays.items()))
    if random.random() < 0.5:
        arrays[name] = random.choice(list(ARRAY_CHANGES.values()))(array)
    else:
        arrays[name] = with_one_cell(array, random.randrange(max(array.size, 1)), random.choice(CELLS))
    repack(path, metadata, arrays)
    refuses_or_works(path, rows)
