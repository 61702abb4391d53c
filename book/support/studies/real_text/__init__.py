"""The study on real text: twelve corpora with known categories, `select`, and other methods."""
