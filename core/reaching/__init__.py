"""Reaching tasks and tools as geometry: the check, edits, searches, and tasks from files."""
