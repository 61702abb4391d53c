"""The list of files that builds wrote in an output directory. A build replaces or deletes no other file."""

from collections.abc import Collection
from pathlib import Path

from ldarepro.reproduce import locations
from ldarepro.runs.files import write_text

BUILD_MANIFEST_FILE = ".ldarepro-build"  # One relative path on each line.
PRODUCT_DIRECTORIES = "tables", "source", "html"


def list_product_files(directory: Path) -> set[str]:
    """Return the paths, relative to `directory`, of all files and symbolic links under PRODUCT_DIRECTORIES."""
    return {
        (parent / file_name).relative_to(directory).as_posix()
        for product in PRODUCT_DIRECTORIES
        for parent, _, file_names in (directory / product).walk()
        for file_name in file_names
    }


def read_manifest(directory: Path) -> set[str]:
    path = directory / BUILD_MANIFEST_FILE
    if not path.exists():
        return set()
    if paths := set(path.read_text(encoding="utf-8").splitlines()):
        return paths
    # Up to 0.6.0 the file was empty, and only tables/ could hold a user's files.
    tables = {f"tables/{table.name}" for table in locations.BOOK_DIRECTORY.glob("expected/tables/*.csv")}
    return tables | {path for path in list_product_files(directory) if not path.startswith("tables/")}


def write_manifest(directory: Path, paths: Collection[str]) -> None:
    write_text(directory / BUILD_MANIFEST_FILE, "".join(f"{path}\n" for path in sorted(paths)))


def extend_manifest(directory: Path, paths: set[str]) -> None:
    write_manifest(directory, read_manifest(directory) | paths)
