"""Machines extracted from sequences of states."""
