"""Parse bytes or Python objects into a table, documents or a count matrix."""
