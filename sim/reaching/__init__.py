"""Reaching tasks and tools as bodies in the world."""
