import os
import stat

import pytest

from hiforest.atomic import replacing


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / "out.csv.gz"
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert temporary.name.endswith(".csv.gz")
        assert not path.exists()
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(failure), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private_while_it_is_replaced_through_a_link(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
        temporary.write_text("new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_pipe_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with replacing(pipe) as destination:
        assert destination == pipe
    assert pipe.is_fifo()


def test_the_longest_name_works(tmp_path):
    path = tmp_path / ("é" * 125 + ".csv")
    with replacing(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(("name", "error"), [("no/out.csv", FileNotFoundError), ("", IsADirectoryError)])
def test_errors_name_the_given_path(tmp_path, name, error):
    with pytest.raises(error) as caught, replacing(tmp_path / name):
        pass
    assert caught.value.filename == str(tmp_path / name)
