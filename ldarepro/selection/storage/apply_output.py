"""Check that `ldarepro apply` overwrites only a table that it wrote."""

import re
from pathlib import Path

from ldarepro.selection.analysis.topic_labels import TOKEN_COUNT_COLUMNS

MAX_APPLY_HEADER_BYTES = 10**7  # The existing file may have no line ends.
APPLY_HEADER = re.compile(rf"id,.*,{','.join(TOKEN_COUNT_COLUMNS)}\r?\n".encode())


def check_apply_output(output_path: Path, input_path: Path) -> None:
    """Raise ValueError if `output_path` is `input_path`, or has content without the header that `apply` writes."""
    if output_path.is_dir():
        raise ValueError(f"--out must be a CSV file, and {output_path} is a directory")
    if not output_path.is_file():
        return
    with output_path.open("rb") as file:
        header = file.readline(MAX_APPLY_HEADER_BYTES)
    if (header and not APPLY_HEADER.fullmatch(header)) or (input_path.exists() and output_path.samefile(input_path)):
        raise ValueError(
            f"{output_path} would be overwritten, and is not an earlier output of apply: use another --out"
        )
