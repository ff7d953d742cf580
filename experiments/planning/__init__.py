"""Planned pushes, carried out beside random ones and a rule."""
