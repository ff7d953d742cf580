"""Whatever carries out a push: the simulator, or a real arm."""
