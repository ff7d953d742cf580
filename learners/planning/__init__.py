"""Searching a learned model for a push. Nothing here knows the simulator."""
