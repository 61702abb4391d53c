"""The book's paths: inside the package in a wheel, and beside it in a checkout."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (_PACKAGE / "_source").is_dir()
SOURCE = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "_source"  # holds book/, _config.yml and _toc.yml
BOOK_DIRECTORY = SOURCE / "book"
RESULTS_DIRECTORY = BOOK_DIRECTORY / "results"

# The environment variables that give a chapter the directories for its fits and its tables.
OUT_VARIABLE = "LDAREPRO_OUT"
TABLES_VARIABLE = "LDAREPRO_TABLES"


def get_output_directory() -> Path:
    """Return the `--out` of the running build, or `_build` outside a build."""
    return Path(os.environ.get(OUT_VARIABLE, "_build"))
