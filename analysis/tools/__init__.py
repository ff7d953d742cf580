"""Scores, pictures and reports of reaching tasks and imagined tools."""
