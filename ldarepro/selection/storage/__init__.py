"""The file names, the writer and the reader of a selection's output directory."""
