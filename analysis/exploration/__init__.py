"""Comparing drives."""
