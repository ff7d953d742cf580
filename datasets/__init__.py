"""Storage, normalisation, folds and import."""
