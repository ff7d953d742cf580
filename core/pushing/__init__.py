"""Pushing as geometry: the scene's settings, polyflaps as they lie, and the commands drawn for them."""
