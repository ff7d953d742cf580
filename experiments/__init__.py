"""Whole jobs, with their workers and run folders."""
