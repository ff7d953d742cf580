"""Predicting how a pushed object moves."""
