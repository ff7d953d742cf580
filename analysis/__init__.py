"""Metrics, plots, animations and the HTML report."""
