"""A fitted detector: columns, features, forest, scores and threshold, without scikit-learn."""
