"""Read a directory of text files, or of database exports."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ldarepro.corpus.formats.decoding import get_suffix, read_texts
from ldarepro.corpus.formats.exports import EXPORT_SUFFIXES, Export, parse_export
from ldarepro.corpus.messages import format_count, format_excerpt, format_option
from ldarepro.corpus.options import ReadOptions
from ldarepro.corpus.parsed import DocumentSet

DOCUMENT_LIKE_OUTPUT_FILES = {"vocabulary.txt", "report.html"}  # written by `select`
UNSUPPORTED_DOCUMENT_SUFFIXES = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".md", ".htm", ".html", ".xml"}


def read_directory(directory: Path, options: ReadOptions) -> DocumentSet | Export:
    all_paths = sorted(_list_files(directory))
    readmes = [path for path in all_paths if path.parent == directory and path.name.lower() == "readme.txt"]
    paths = [path for path in all_paths if get_suffix(path) in {".txt", *EXPORT_SUFFIXES} and path not in readmes]
    if not paths:
        raise ValueError(f"{directory} contains no .txt files: convert the documents to plain text, or name one table")
    names = [path.relative_to(directory).as_posix() for path in paths]
    texts = read_texts(paths, options.encoding)

    results = zip(names, map(parse_export, texts, paths, strict=True), strict=True)
    if exports := {name: export for name, export in results if export}:
        if plain_names := [name for name in names if name not in exports]:
            raise ValueError(
                f"{format_excerpt(next(iter(exports)))} is a database export and {format_excerpt(plain_names[0])} "
                "is not: keep them in separate directories"
            )
        records = [export.records.assign(file=name) for name, export in exports.items()]
        return Export(" and ".join(sorted({export.name for export in exports.values()})), pd.concat(records))

    if not options.form:
        _check_not_table_parts(texts)
    notes = ["Each .txt file is a document.", *(f"{path.name} was left out." for path in readmes)]
    if skipped := [path.name for path in all_paths if get_suffix(path) in UNSUPPORTED_DOCUMENT_SUFFIXES]:
        notes.append(
            f"Left out {format_count(len(skipped), 'file')} not in plain text, such as {format_excerpt(skipped[0])}."
        )
    subdirectories = [name.rpartition("/")[0] for name in names]
    metadata = pd.DataFrame({"folder": subdirectories}, dtype=object) if any(subdirectories) else pd.DataFrame()
    return DocumentSet(ids=names, documents=texts, metadata=metadata, notes=tuple(notes))


def _check_not_table_parts(texts: list[str]) -> None:
    """Raise ValueError if all files start with one header, as the parts of an exported table do."""
    header = texts[0].partition("\n")[0]
    if len(texts) > 1 and "\t" in header.strip() and all(text.startswith(header + "\n") for text in texts):
        raise ValueError(
            f"every file starts with {format_excerpt(header)}, like the parts of a table. Join them into one file. "
            f"If each file is a document, give {format_option('form', 'text')}"
        )


def _list_files(directory: Path) -> Iterator[Path]:
    """Yield files recursively, except hidden ones and this package's output."""
    excluded_names = DOCUMENT_LIKE_OUTPUT_FILES if _is_output_directory(directory) else set()
    for path in directory.iterdir():
        if path.name.startswith(".") or path.name in excluded_names or _is_output_directory(path):
            continue
        if not path.is_dir():
            yield path
        elif path.is_symlink():  # Following it could duplicate documents, and skipping it could lose them.
            raise ValueError(f"{path} is a symbolic link to a directory: replace it with a copy, or remove it")
        else:
            yield from _list_files(path)


def _is_output_directory(path: Path) -> bool:
    try:
        manifest = json.loads((path / "manifest.json").read_bytes())
    except OSError, ValueError:
        return False
    return isinstance(manifest, dict) and "format_version" in manifest
