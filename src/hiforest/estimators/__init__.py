"""The models behind scikit-learn's API."""
