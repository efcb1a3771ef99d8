import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiforest import HybridIsolationForest, load
from hiforest.model.groups import common_scale, fit_grouped
from hiforest.model.settings import Settings

SIZES = {"dns": 3000, "web": 1500, "ntp": 30}


def traffic(seed, sizes=SIZES):
    random = np.random.default_rng(seed)
    service = random.permutation(np.repeat(list(sizes), list(sizes.values())))
    cells = random.normal(50, 2, (2, len(service)))
    cells = np.where(service == "web", random.lognormal(5, 0.7, cells.shape), cells)
    return pa.table({"sent": cells[0], "service": service, "received": cells[1]})


def flows(*rows):
    return pa.table(list(zip(*rows, strict=True)), schema=traffic(0).schema)


@pytest.fixture(scope="module")
def model():
    return fit_grouped(traffic(0), "service", Settings(novelty=True))


def test_a_row_is_judged_among_its_own_group(model):
    rows = flows((150, "dns", 150), (150, "web", 150), (50, "dns", 50))
    assert (model.score(rows) > model.threshold).tolist() == [True, False, False]
    assert model.explain(flows((50, "dns", 150))).argmax() == 2


def test_small_unseen_and_missing_groups_go_to_the_model_of_all_rows(model):
    parts = list(model.split(flows((50, "ntp", 50), (50, "web", 50), (50, "new", 50), (50, None, 50))))
    assert model.names == ("dns", "web")
    assert [(member is model.overall, at.tolist()) for member, at, _ in parts] == [
        (False, [1]),
        (True, [0, 2, 3]),
    ]


def test_groups_of_any_spread_share_the_false_alarms_evenly(model):
    fresh = traffic(1, {"dns": 10_000, "web": 10_000})
    alerts, dns = model.p_values(model.score(fresh)) <= 0.05, fresh["service"].to_numpy() == "dns"
    assert [alerts[dns].mean(), alerts[~dns].mean()] == pytest.approx([0.045, 0.045], abs=0.02)


def test_a_long_tail_of_normal_rows_does_not_fill_the_alerts(model):
    member = model.models[0]
    member = member._replace(threshold=float(np.quantile(member.calibration, 0.9)))
    assert np.mean(common_scale(member, member.calibration) > model.threshold) <= 0.01


def test_a_group_under_attack_keeps_its_alerts():
    attacks = flows(*((size, "dns", 50) for size in np.random.default_rng(0).uniform(200, 5000, 300)))
    dirty = fit_grouped(pa.concat_tables([traffic(0), attacks]), "service", Settings())
    assert dirty.score(attacks).min() > dirty.threshold >= np.quantile(dirty.score(traffic(0)), 0.95)


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.lists(st.floats(-1e6, 1e6) | st.floats(40, 60), min_size=2, max_size=30))
def test_the_common_scale_keeps_a_groups_order_and_verdicts(model, sizes):
    rows = flows(*((size, "dns", 50) for size in sizes))
    own, common = model.models[0].score(rows), model.score(rows)
    assert (np.diff(common[np.argsort(own)]) >= 0).all()
    np.testing.assert_array_equal(common > model.threshold, own > model.models[0].threshold)


def test_a_score_depends_on_neither_the_batch_nor_the_container(model):
    table = traffic(2)[:200]
    scores = model.score(table)
    np.testing.assert_array_equal(model.score(table.to_pandas()[::-1]), scores[::-1])
    assert model.score(table[7:8]) == scores[7]
    assert model.score(table[:0]).shape == (0,)
    assert model.components(table).centroid.shape == (200,)


def test_a_group_of_identical_rows_flags_only_a_different_one():
    same = flows(*[(76, "ntp", 76)] * 200)
    model = fit_grouped(pa.concat_tables([traffic(0, {"dns": 300}), same]), "service", Settings())
    assert (model.score(flows((76, "ntp", 76), (50, "ntp", 50))) > model.threshold).tolist() == [False, True]


def test_contamination_holds_over_all_groups():
    table = traffic(0)
    model = fit_grouped(table, "service", Settings(contamination=0.1))
    assert np.mean(model.score(table) > model.threshold) == pytest.approx(0.1, abs=0.001)


def test_labels_reach_their_own_group(model):
    rows = flows((58, "dns", 42), (400, "web", 400))
    taught = model.with_anomalies(rows[:1], ["tunnel"])
    assert taught.nearest_kind(rows).tolist() == ["tunnel", None]
    assert taught.score(rows)[0] > model.score(rows)[0] > model.with_normals(rows[:1]).score(rows)[0]
    assert taught.score(rows)[1] == model.score(rows)[1]


def test_a_kind_of_attack_is_named_in_a_group_where_it_has_no_label(model):
    taught = model.with_anomalies(flows((90_000, "dns", 50)), ["flood"])
    assert taught.nearest_kind(flows((90_000, "web", 50))).tolist() == ["flood"]


def test_a_long_table_is_scored_in_pieces(model, monkeypatch):
    table = traffic(2)[:300]
    whole = model.score(table)
    monkeypatch.setattr("hiforest.model.groups._PIECE_CELLS", 70)
    np.testing.assert_array_equal(model.score(table), whole)


def test_an_estimator_groups_an_array_and_saves_one_file(tmp_path):
    random = np.random.default_rng(0)
    port = random.choice([53.0, 80.0], 600)
    rows = np.column_stack([port, random.normal(port)])
    forest = HybridIsolationForest(by="x0", random_state=0).fit(rows, known_anomalies=np.arange(600) == 0)
    forest.save(tmp_path / "model")
    assert forest.is_outlier([[53, 53], [53, 80]]).tolist() == [False, True]
    np.testing.assert_array_equal(load(tmp_path / "model").anomaly_score(rows), forest.anomaly_score(rows))


def test_without_a_large_group_every_row_falls_back():
    table = traffic(0, {"dns": 40, "web": 40})
    model = fit_grouped(table, "service", Settings())
    model.check()
    assert model.names == ()
    assert model.score(flows((1e9, "dns", 50))) > model.threshold


def test_refuses_an_unknown_column_and_a_damaged_model(model):
    with pytest.raises(ValueError, match="Cannot group by 'port'"):
        fit_grouped(traffic(0), "port", Settings())
    for damage in ({"by": "port"}, {"names": ("dns",)}, {"sizes": model.sizes * 0}, {"threshold": np.nan}):
        with pytest.raises(ValueError, match="groups"):
            model._replace(**damage).check()


def test_zero_is_one_group_whatever_its_sign():
    rows = np.random.default_rng(0).normal(size=(400, 2)) * [1, 0]
    assert fit_grouped(rows, "x1", Settings(n_estimators=10)).names == ("0",)


def test_a_known_attack_goes_before_the_outliers_of_groups_without_a_label(model):
    rows = flows((62, "dns", 38), (1e9, "web", 400), (1e12, "web", 400))
    taught = model.with_anomalies(flows((62.5, "dns", 38)))
    attack, wild, wilder = taught.score(rows)
    assert model.score(rows).argmin() == 0
    assert attack > wilder > wild > taught.threshold


@pytest.mark.parametrize("share", [0.005, 0.1])
def test_contamination_still_holds_after_a_label(share):
    table = traffic(0)
    table = table.set_column(
        0,
        "sent",
        pa.array(table["sent"].to_numpy() * np.where(np.arange(len(table)) % 60, 1, np.arange(len(table)) + 9)),
    )
    model = fit_grouped(table, "service", Settings(contamination=share)).with_anomalies(flows((56, "dns", 44)))
    assert np.mean(model.score(table) > model.threshold) == pytest.approx(share, rel=0.3)


def test_a_label_sets_a_moved_threshold_anew(model):
    assert model._replace(threshold=9.0).with_normals(flows((50, "dns", 50))).threshold == model.threshold
