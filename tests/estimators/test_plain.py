import numpy as np
import pytest
from sklearn import ensemble

from hiforest import IsolationForest, datasets

X = datasets.make_blobs(600, 4).X


def test_it_takes_scikit_learns_parameters():
    ours, theirs = IsolationForest().get_params(), ensemble.IsolationForest().get_params()
    differing = {name for name in theirs if name not in ours or ours[name] != theirs[name]}
    assert differing == {"warm_start", "n_jobs"}


@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_samples": 0.1}, {"max_samples": 1.0}, {"max_features": 2}, {"bootstrap": True}],
    ids=str,
)
def test_scores_are_scikit_learns_within_sampling_error(parameters):
    ours, theirs = (
        kind(n_estimators=300, random_state=0, **parameters).fit(X).score_samples(X)
        for kind in (IsolationForest, ensemble.IsolationForest)
    )
    # With bootstrap, scikit-learn merges repeated draws into one weighted row, and we keep each.
    assert np.abs(ours - theirs).mean() < (0.02 if "bootstrap" in parameters else 0.012)


def test_it_prints_only_if_verbose(capsys):
    IsolationForest().fit(X)
    IsolationForest(verbose=1).fit(X)
    assert capsys.readouterr().out.count("100 trees on 4 columns") == 1
