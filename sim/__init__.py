"""The PyBullet world."""
