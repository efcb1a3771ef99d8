"""Tallies, plots and the HTML report."""
