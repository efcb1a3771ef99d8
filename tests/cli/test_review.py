import io
import re
import subprocess
from itertools import islice

import pytest
from commands import HIFOREST, hiforest, records, write_trips

from hiforest.answers import read_answers


@pytest.fixture
def trips(tmp_path):
    return write_trips(tmp_path / "trips.csv")


@pytest.fixture
def review(trips, monkeypatch, capsys):
    def review(typed, *options, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert hiforest("review", trips, *options) == status
        return capsys.readouterr().err

    return review


def saved(trips):
    return [answer[:3] for answer in read_answers(trips.with_name("trips.csv.labels.jsonl"))]


def test_takes_answers_resumes_and_saves_a_model_that_knows_the_kinds(review, trips, tmp_path):
    shown = review("A  meter fault\n\nskip\n")
    assert re.findall(r"Row (\d+)", shown) == ["500", "251", "6"]
    assert "Why: fare 750" in shown
    assert "Resembles: meter fault" in shown
    assert saved(trips) == [(499, "anomaly", "meter fault"), (250, "skip", None)]

    shown = review("u\nq\n", "-o", tmp_path / "model")
    assert re.findall(r"Row (\d+)", shown) == ["6", "251"]
    assert hiforest("score", trips, "--model", tmp_path / "model", "--alerts", "-o", tmp_path / "alerts.csv") == 0
    assert records(tmp_path / "alerts.csv")[-1]["nearest_kind"] == "meter fault"


def test_an_anomaly_without_a_kind_takes_the_one_in_the_prompt(review, trips):
    assert "[a]nomaly [meter fault]" in review("a meter fault\na\n")
    assert [kind for _, _, kind in saved(trips)] == ["meter fault"] * 2


def test_a_script_stops_at_a_line_that_is_no_answer(review, trips):
    assert "'x' is not an answer" in review("n\nx\na\n", status=1)
    assert saved(trips) == [(499, "normal", None)]


def test_typed_text_cannot_act_on_the_terminal(review):
    assert "\x1b" not in review("a \x1b[2Jfault\n")


def test_never_writes_answers_into_another_file(review, trips):
    before = trips.read_bytes()
    assert "not a hiforest label file" in review("n\n", "--answers", trips, status=1)
    assert trips.read_bytes() == before


def test_an_answer_outlives_a_killed_process(trips):
    with subprocess.Popen([*HIFOREST, "review", trips], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"a\n")
        process.stdin.flush()
        questions = (line for line in process.stderr if line.startswith(b"Row "))
        assert len(list(islice(questions, 2))) == 2
        process.kill()
    assert saved(trips) == [(499, "anomaly", None)]
