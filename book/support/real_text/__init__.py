"""The command of the study on real text, whose code is in `book.support.studies.real_text`."""
