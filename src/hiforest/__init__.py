"""A parallel Hybrid Isolation Forest."""
