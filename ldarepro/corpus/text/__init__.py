"""Convert text to terms: normalize, tokenize, and remove boilerplate and stop words."""
