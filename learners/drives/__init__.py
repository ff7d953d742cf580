"""Drives: what makes the robot choose one push over another."""
