import numpy as np
from table_files import all_rows, written

from hiforest.tables.sampling import Reservoir


def test_the_sample_is_uniform_in_order_and_the_same_however_rows_are_batched(tmp_path):
    rows = all_rows(written(tmp_path, "x\n" + "".join(f"{row}\n" for row in range(20_000))))
    samples = []
    for batches in (1, 57):
        reservoir = Reservoir(rows.table, 1000, seed=0)
        for part in np.array_split(rows.positions, batches):
            reservoir.add(rows.take(part))
        assert reservoir.rows_seen == 20_000
        samples.append(reservoir.sample())
    positions = samples[0].positions
    assert samples[1].text("x").to_pylist() == [str(row) for row in positions]
    assert len(positions) == 1000
    assert (np.diff(positions) > 0).all()
    assert np.abs(np.bincount(positions // 2000) - 100).max() < 35
