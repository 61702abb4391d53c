"""Analyses of a fitted model, as functions on tables and arrays."""
