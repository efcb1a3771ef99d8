"""Time scoring on a GPU, for data that is there already and for data on the host.

    python -m benchmarks.gpu DATA [--quick]

Rows are standard normal float32, so DATA is not read. Each figure is the best of three calls after a first one,
which compiles. "Copy alone" is PyTorch's copy of the same host array to the GPU, as it stands and from pinned memory.
The last column is the largest relative difference from the processor's scores, on the first 100,000 rows.
"""

import timeit
from collections.abc import Callable, Iterator

import numpy as np
import torch

from benchmarks.harness import parse_arguments, print_table
from hiforest import HybridIsolationForest, IsolationForest

COMPARED_ROWS = 100_000


def rate(rows: int, call: Callable[[], object]) -> str:
    seconds = timeit.repeat(lambda: (call(), torch.cuda.synchronize()), number=1, repeat=4)
    return f"{rows / min(seconds[1:]) / 1e6:,.1f}"


def measured(columns: int, cells: int) -> Iterator[list[object]]:
    rows = np.random.default_rng(0).standard_normal((cells // max(columns, 32), columns), np.float32)
    host, training = torch.from_numpy(rows), rows[:20_000]
    pinned, resident = host.pin_memory(), host.cuda()
    copies = [rate(len(rows), host.cuda), rate(len(rows), pinned.cuda)]
    forests = {
        "IF": IsolationForest(random_state=0).fit(training),
        "HIF": HybridIsolationForest(random_state=0).fit(training),
        "HIF, 10 labels": HybridIsolationForest(random_state=0).fit(training).add_anomalies(training[:10] + 3),
    }
    for name, forest in forests.items():
        expected = forest.anomaly_score(rows[:COMPARED_ROWS])
        score = forest.set_params(device="cuda").anomaly_score
        rates = [rate(len(rows), lambda score=score, table=table: score(table)) for table in (resident, rows)]
        yield [name, columns, *rates, *copies, f"{np.abs(score(rows[:COMPARED_ROWS]) / expected - 1).max():.0e}"]


def main() -> None:
    cells = 2**26 if parse_arguments(__doc__).quick else 2**29
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA GPU.")
    print_table(
        f"Millions of rows a second on {torch.cuda.get_device_name()}",
        ["model", "columns", "on the GPU", "on the host", "copy alone", "copy alone, pinned", "difference"],
        (row for columns in (8, 32, 512) for row in measured(columns, cells)),
    )


if __name__ == "__main__":
    main()
