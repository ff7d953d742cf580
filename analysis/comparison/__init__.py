"""Settings or runs side by side, with paired tests."""
