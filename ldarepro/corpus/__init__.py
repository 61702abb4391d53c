"""Convert a file, a directory or a Python object into a `model.Corpus`. The entry point is `reading.read_corpus`.

1. `dispatch` selects the readers for a source, under the user's `options.ReadOptions`:
   - `formats/` parses bytes or objects into a table, documents or a matrix;
   - `tables/` interprets a table as documents or counts, with ids and metadata.
   The result is a `parsed.DocumentSet` or a `parsed.CountMatrix`. Neither package imports `text/`.
2. `text/` cuts documents into chunks, tokenizes them, joins phrases, and removes boilerplate and stop words.
3. `pruning` removes words by their frequency.

`new_documents` counts further documents against an existing vocabulary. `cells`, `documents` and `messages` hold the
predicates, conversions and formatting that several stages share.
"""
