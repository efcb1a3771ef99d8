import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import view

from hiforest import HybridIsolationForest
from hiforest.report.page import render_report
from hiforest.report.tally import Tally


def report(table, forest=None, left_out=None, title="orders.csv", **options):
    forest = forest or HybridIsolationForest(random_state=0).fit(table)
    tally = Tally(forest.model_, for_report=True)
    tally.add(table, forest.anomaly_score(table), left_out)
    return render_report(tally, title, **options)


def figure_texts(page):
    drawings = [base64.b64decode(data) for data in re.findall(r'svg\+xml;base64,([^"]+)', page)]
    return [text.strip() for drawing in drawings for text in ElementTree.fromstring(drawing).itertext()]


@pytest.mark.parametrize("width", [1100, 400])
def test_a_browser_shows_every_part_without_a_network(forest, orders, tmp_path, width):
    seen = view(report(orders, forest, readings={"note": "free text: left out"}), tmp_path, width)
    assert seen["sections"] == ["scores", "map", "causes", "top", "close", "removal", "columns", "method"]
    assert len(seen["images"]) == 2
    assert all(seen["images"])
    assert set(seen["addresses"]) == {"data"}
    assert seen["overflow"] == 0
    assert seen["tallest_row"] < 80  # a squeezed column would break its words letter by letter
    for words in ("24 of 1,200 rows", "price 12,000, typical", "shop is 'kiosk'", "free text: left out"):
        assert words in seen["text"]


def test_users_text_stays_text(tmp_path):
    markup, formula = "<marquee>{{ 7*7 }}</marquee>", "$\\nosuch{$ 東京\x1b"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=[markup, formula])
    table.iloc[0] = 500
    notes = pd.DataFrame({"<s>id": ["</td></table><u>cell"] * 300})
    page = report(table, left_out=notes, title="</title><q>&amp;", readings={markup: "<em>"})
    assert {markup, "$\\nosuch{$ 東京\\x1b"} <= set(figure_texts(page))
    seen = view(page, tmp_path)
    assert not {"marquee", "s", "u", "q", "em", "script"} & set(seen["tags"])
    assert seen["title"].startswith("</title><q>&amp;")
    assert f"{markup} 500" in seen["text"]
    assert "</td></table><u>cell" in seen["text"]
    assert all(seen["images"])


def test_the_page_stays_small_and_exact_for_ten_million_rows():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    forest = HybridIsolationForest(contamination=0.001, random_state=0).fit(X)
    scores, tally = forest.anomaly_score(X), Tally(forest.model_, for_report=True)
    for _ in range(100):
        tally.add(X, scores)
    page = render_report(tally, "large")
    assert f"{100 * forest.is_outlier(X).sum():,} of 10,000,000 rows" in page
    assert len(page) < 600_000


def awkward_tables():
    normal = np.random.default_rng(0).normal(size=(200, 3))
    return {
        "identical rows": np.ones((50, 3)),
        "one column": normal[:, :1],
        "three rows": normal[:3],
        "infinite and huge cells": np.vstack([normal, [np.inf, 0, 0], [0, -1e308, 1e308]]),
        "infinite cells in two columns": np.vstack([normal[:, :2], [np.inf, np.nan], [1e308, -1e308]]),
        "an empty column": np.column_stack([normal, np.full(200, np.nan)]),
        "categories only": pd.DataFrame({"a": list("xyz") * 40, "b": [True, False] * 60}),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_get_a_report(name):
    table = awkward_tables()[name]
    page = report(table)
    assert f"<b>{len(table)}</b>rows read" in page
    assert any(text.startswith("threshold") for text in figure_texts(page))


def test_no_rows_and_only_outliers(forest, orders):
    assert "<b>0</b>rows read" in report(orders.iloc[:0], forest)
    assert "outliers, 100%" in report(orders.iloc[:12], forest)


def test_one_table_gives_one_page(forest, orders):
    assert report(orders, forest) == report(orders, forest)
