"""A simulated robot learns what objects afford."""
