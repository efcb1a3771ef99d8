import numpy as np
import pandas as pd
import pytest

from hiforest import HybridIsolationForest


@pytest.fixture(scope="session")
def orders():
    """Rows 0 to 11, which are all of one shop's, hold absurd prices."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price": rng.uniform(5, 40, 1200).round(2),
            "change": rng.normal(size=1200),
            "shop": rng.choice(["north", "south", None], 1200),
            "paid": rng.random(1200) < 0.5,
        }
    )
    table.loc[:11, "price"] = 1000.0 * np.arange(1, 13)
    table.loc[:11, "shop"] = "kiosk"
    table.loc[20, "change"] = np.nan
    return table


@pytest.fixture(scope="session")
def forest(orders):
    return HybridIsolationForest(contamination=0.02, random_state=0).fit(orders)
