"""What runs the models of version 0.1, so that they keep opening. Nothing here trains."""
