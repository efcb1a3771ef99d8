import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hiforest.model.columns import learn_columns
from hiforest.report.evidence import PointSample, ScoreHistogram


@given(st.lists(st.floats(allow_nan=False)))
def test_the_histogram_counts_every_score(scores):
    scores = np.array(scores)
    histogram = ScoreHistogram(np.linspace(0, 1, 50))
    histogram.add(scores, scores > 2)
    assert histogram.counts.sum(axis=1).tolist() == [(scores <= 2).sum(), (scores > 2).sum()]


def test_the_sample_is_bounded_and_drawn_from_the_whole_stream():
    rows = np.arange(50_000.0)[:, None]
    sample = PointSample(learn_columns(rows), 1000)
    random = np.random.default_rng(0)
    for batch in np.split(rows, 50):
        sample.add(batch, np.arange(0, len(batch), 2), random.random(len(batch)))
    drawn = sample.points[:, 0]
    assert len(set(drawn)) == len(drawn) == 1000
    assert not (drawn % 2).any()
    assert np.histogram(drawn, 5, (0, 50_000))[0].min() > 150
