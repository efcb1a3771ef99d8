"""Speed and memory of `hiforest flows`, as a whole process: python -m benchmarks.flows DATA"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import hiforest, python
from benchmarks.harness import parse_arguments, print_table

RECORDS = 100_000
MAKE_LOGS = """
import json, sys, pyarrow.csv as csv
from hiforest.flows.simulation import write_example_log
write_example_log(sys.argv[1], int(sys.argv[3]), attack_share=0.01)
names = open(sys.argv[1]).readlines()[2].split()[1:]
read = csv.ReadOptions(column_names=names, skip_rows=3), csv.ParseOptions(delimiter="\\t")
log = csv.read_csv(sys.argv[1], *read, csv.ConvertOptions(true_values=["T"], false_values=["F"]))
with open(sys.argv[2], "w") as file:
    file.writelines(json.dumps(record) + "\\n" for record in log.to_pylist())
"""
READERS = {
    "tsv": "import pandas; pandas.read_csv({!r}, sep='\\t', comment='#', header=None)",
    "json": "import pyarrow.json; pyarrow.json.read_json({!r})",
}


def measure(folder: Path, copies: tuple[int, ...], peers: bool) -> Iterator[list[str]]:
    python("-c", MAKE_LOGS, folder / "tsv", folder / "json", RECORDS)
    log = folder / "conn.log"
    for form, reader in READERS.items():
        for count in copies:
            with log.open("wb") as file:
                file.writelines((folder / form).read_bytes() for _ in range(count))
            cost = hiforest("flows", log, "-o", folder / "flows.csv")
            reading = f"{python('-c', reader.format(str(log))).seconds:.2f}" if peers else "-"
            records = count * RECORDS
            yield [
                f"{form.upper()}, {records:,} records",
                f"{records / cost.seconds:,.0f}",
                f"{cost.megabytes:.0f}",
                f"{cost.seconds:.2f}",
                reading,
            ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "`hiforest flows` on a generated Zeek log, to CSV",
            [
                "log",
                "records a second",
                "peak MB",
                "seconds",
                "seconds just to read it (pandas; Arrow for JSON)",
            ],
            measure(Path(folder), (3, 12) if arguments.quick else (5, 50), not arguments.ours),
        )


if __name__ == "__main__":
    main()
