"""Work that follows cleaning: reducing, clustering, and comparing detectors."""
