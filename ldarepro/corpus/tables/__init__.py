"""Interpret a table as documents or counts, with ids and metadata."""
