"""Table files: finding their layout, reading their cells as values, and writing them back as typed."""
