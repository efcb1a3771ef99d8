import numpy as np
import pytest
from frames import trips

from hiforest import HybridIsolationForest, IsolationForest, load
from hiforest.model.fitting import fit_model
from hiforest.model.settings import Settings
from hiforest.model.storage import load_contents, save_model

TABLE = trips(200)


@pytest.mark.parametrize(
    "forest",
    [
        HybridIsolationForest(),
        HybridIsolationForest(scoring="paper", max_samples=1.0, alpha1=0.4, n_jobs=None, random_state=3),
        HybridIsolationForest(n_estimators=np.int64(7), contamination=0, novelty=True, max_depth=4),
        IsolationForest(max_samples=20, max_features=1, bootstrap=1, n_jobs=2),
    ],
    ids=repr,
)
def test_an_estimator_comes_back_with_its_parameters_and_scores(forest, tmp_path):
    forest.fit(TABLE).save(tmp_path / "model")
    loaded = load(str(tmp_path / "model"))
    assert type(loaded) is type(forest)
    assert loaded.get_params() == forest.get_params()
    np.testing.assert_array_equal(loaded.decision_function(TABLE), forest.decision_function(TABLE))


def test_a_generator_is_saved_as_the_seed_that_refits_the_same_model(tmp_path):
    forest = HybridIsolationForest(random_state=np.random.RandomState(0)).fit(TABLE)
    forest.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").fit(TABLE).p_values(TABLE), forest.p_values(TABLE))


def test_a_model_for_a_gpu_loads_for_the_cpu(tmp_path):
    HybridIsolationForest().fit(TABLE).set_params(device="cuda").save(tmp_path / "model")
    assert load(tmp_path / "model").device == "cpu"


def test_a_command_line_model_keeps_its_reading_until_it_is_refitted(tmp_path):
    path = tmp_path / "model"
    save_model(fit_model(TABLE, Settings(n_estimators=5, seed=4)), path, reading="as typed")
    forest = load(path)
    assert forest.get_params() == HybridIsolationForest(n_estimators=5, random_state=4).get_params()
    forest.add_anomalies(TABLE[:1]).save(path)
    assert load_contents(path).reading == "as typed"
    forest.fit(TABLE).save(path)
    assert load_contents(path).reading == ""
