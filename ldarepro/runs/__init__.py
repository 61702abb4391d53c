"""Fit corpora at many k, score each fit and store the rows. Both `select` and the paper's experiment use this."""
