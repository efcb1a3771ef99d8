import pytest

from hiforest.answers import Answer, append_answer, read_answers

FIRST = Answer(7, "anomaly", 'scan\n"é"', {"port": "22", "note": None})
SECOND = Answer(0, "normal", None, {"port": "80"})
HEADER = '{"format": "hiforest-labels", "version": 1}\n'


def test_reads_version_1(tmp_path):
    (tmp_path / "a").write_text(HEADER + '\n{"row": 0, "verdict": "normal", "cells": {"port": "80"}}')
    append_answer(tmp_path / "a", FIRST)
    assert read_answers(tmp_path / "a") == [SECOND, FIRST]


def test_an_answer_cut_short_costs_only_itself(tmp_path):
    path = tmp_path / "a"
    append_answer(path, FIRST)
    saved = path.stat().st_size
    append_answer(path, SECOND)
    content = path.read_bytes()
    for end in range(saved, len(content) - 1, 7):
        path.write_bytes(content[:end])
        assert read_answers(path) == [FIRST]
        append_answer(path, SECOND)
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n", "not a hiforest label file"),
        ("notes", "not a hiforest label file"),
        ("\nnotes", "not a hiforest label file"),
        (HEADER.replace("1", "2"), "upgrade hiforest"),
        (HEADER + '{"row": 1, "verdict": "maybe", "cells": {}}\n', "line 2: not an answer"),
        (HEADER + "[]\n\n", "line 2: not an answer"),
    ],
)
def test_refuses_other_files(tmp_path, content, message):
    (tmp_path / "a").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_answers(tmp_path / "a")
