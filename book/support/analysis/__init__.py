"""Analyses of the studies' results that several chapters share."""
