"""Run `hiforest` on a small table of trips with three planted outliers."""

import csv
import json
import sys

import numpy as np

from hiforest.cli.main import run

HIFOREST = [sys.executable, "-m", "hiforest"]
PLANTED = [5, 250, 499]
HEADER = "id,zone,fare,wait,note\n"


def trip_lines(rows=500, seed=0):
    random = np.random.default_rng(seed)
    fares, waits = random.normal(20, 3, rows), random.normal(5, 1, rows)
    fares[PLANTED] = [450, 600, 750]
    zones = random.choice(["007", "012"], rows)
    return [f'{row + 1},{zones[row]},{fares[row]:.2f},{waits[row]:.3f},"trip, {row}"\n' for row in range(rows)]


def write_trips(path, lines=None, header=HEADER):
    path.write_text(header + "".join(lines or trip_lines()), encoding="utf-8")
    return path


def hiforest(*arguments):
    return run([str(argument) for argument in arguments])


def summary_of(capsys, *arguments):
    capsys.readouterr()
    assert hiforest(*arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
