"""Training and scoring learners on shared folds, for `crossval` and `sweep`."""
