"""Save each of tests/specimens.py's models, with rows and its answers, for the test that old files still load.

Run `python tests/model/make_kept_model.py` once for each new version of the format, and commit its folder.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hiforest.model.storage import VERSION

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    from specimens import SPECIMENS, answers, specimen

    folder = Path(__file__).parent / "kept" / f"version-{VERSION}"
    folder.mkdir(parents=True)  # fails if it exists: a kept file is never made again
    for name in SPECIMENS:
        forest, rows = specimen(name)
        found = answers(forest, rows)
        assert np.isfinite(found["score"]).all()
        forest.save(folder / f"{name}.npz")
        pq.write_table(rows, folder / f"{name}.rows.parquet")
        pq.write_table(pa.table(found), folder / f"{name}.answers.parquet")
