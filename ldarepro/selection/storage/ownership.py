"""Track the managed files: those that `select` wrote. It replaces or deletes no others.

A name is no proof, since a user may save another file under it. So the digest of each output is recorded.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ldarepro.runs.files import write_text
from ldarepro.selection.storage import file_names, format_v1, format_v2
from ldarepro.selection.storage.summary import read_summary

type Digests = dict[str, list[str]]  # for each file name, every content that was written under it


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_digests(directory: Path) -> Digests:
    try:
        digests: Digests = json.loads((directory / file_names.DIGESTS).read_bytes())
    except OSError, ValueError:
        names = _list_outputs_in_summary(directory)
        return {name: [compute_file_digest(directory / name)] for name in names if (directory / name).is_file()}
    return digests


def _list_outputs_in_summary(directory: Path) -> list[str]:
    """Return the names that the summary implies, for a directory whose digests are missing or damaged."""
    try:
        summary = read_summary(directory)
    except OSError, ValueError:
        return []
    if format_v1.is_format_1(summary):
        return list(format_v1.FORMAT_1_OUTPUTS)
    summary = format_v2.upgrade_summary(summary)
    options = file_names.OutputOptions(len(summary["by_columns"]), has_effects=summary["effects"] is not None)
    names = file_names.list_outputs(options, has_map=len(summary["models"]) > 1)
    # Format 2 has no topics.csv, so a file of that name is the user's.
    return [name for name in names if name != file_names.TOPICS or not format_v2.is_format_2(summary)]


def add_digests(directory: Path, digests: Digests, staging_directory: Path, names: Iterable[str]) -> None:
    """Record staged files before they are moved into `directory`, so that a kill leaves none unrecorded."""
    added = {name: sorted({*digests.get(name, []), compute_file_digest(staging_directory / name)}) for name in names}
    write_text(directory / file_names.DIGESTS, json.dumps(digests | added, indent=1))


def find_managed_files(directory: Path, digests: Mapping[str, list[str]]) -> list[str]:
    paths = {name: directory / name for name in digests if file_names.is_output(name)}
    return [name for name, path in paths.items() if path.is_file() and compute_file_digest(path) in digests[name]]


def check_replaceable(directory: Path, names: Iterable[str], managed_names: Iterable[str]) -> None:
    for name in sorted(set(names) - set(managed_names)):
        if (directory / name).exists():
            raise ValueError(
                f"{directory / name} would be overwritten, and ldarepro did not write it, or it was edited since: "
                "move it, or use another --out"
            )
