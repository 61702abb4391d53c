"""The figures, the text and the HTML template of a selection's report."""
