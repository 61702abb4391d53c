"""Offline studies, whose results are recorded in `book/results`."""
