"""Save a model, some rows and their scores, for the test that old files still load.

Run `python tests/model/make_kept_model.py` once for each new version of the format, and commit its folder.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from hiforest import HybridIsolationForest
from hiforest.model.storage import VERSION

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    from frames import trips, with_cells

    folder = Path(__file__).parent / "kept" / f"version-{VERSION}"
    folder.mkdir(parents=True)  # fails if it exists: a kept file is never made again
    train = with_cells(trips(300), "fare", [0, 1], [90.0, -40.0])
    rows = with_cells(trips(40, seed=1), "fare", [0, 1, 2], [85.0, -35.0, 1e6])
    rows = with_cells(rows, "payment", [3], ["voucher"])
    forest = HybridIsolationForest(n_estimators=5, max_samples=32, random_state=0)
    forest.fit(train, known_anomalies=["overcharge", "refund", *[None] * 298]).add_normals(rows[4:6])
    forest.save(folder / "model.npz")
    scores = forest.anomaly_score(rows)
    assert np.isfinite(scores).all()
    pq.write_table(rows.append_column("score", [scores]), folder / "scored.parquet")
