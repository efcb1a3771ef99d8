"""Network flow logs, read as tables of features."""
