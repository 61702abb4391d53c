"""The paper's experiment, building the book, and verifying both. No other subpackage refers to the book."""
