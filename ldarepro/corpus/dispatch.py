"""Select the parser in `formats/` for a source, and pass any table that it returns to `tables/`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ldarepro.corpus.documents import are_tokens
from ldarepro.corpus.formats import binary_tables, delimited, exports, json_files, lines, matrices, r_data
from ldarepro.corpus.formats.decoding import (
    R_SUFFIXES,
    check_memory,
    get_suffix,
    read_text,
    read_unicode_or_legacy_text,
)
from ldarepro.corpus.formats.directories import read_directory
from ldarepro.corpus.formats.objects import convert_object, convert_records
from ldarepro.corpus.messages import format_excerpt, format_option
from ldarepro.corpus.options import ReadOptions
from ldarepro.corpus.parsed import CountMatrix, ParsedInput
from ldarepro.corpus.tables.headers import build_metadata_table
from ldarepro.corpus.tables.table_reader import read_export_records, read_rows, read_table

DELIMITED_SUFFIXES = ".csv", ".tsv", ".tab"
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xls", ".ods"
JSON_SUFFIXES = ".json", ".jsonl", ".ndjson"
LDAC_SUFFIXES = ".ldac", ".lda-c"
PLAIN_TEXT_SUFFIXES = ".txt", ".text", ".dat", "", *exports.EXPORT_SUFFIXES


def read_source(source: object, options: ReadOptions, other_files: Iterable[object] = ()) -> ParsedInput:
    """Read the documents or counts of any source, with their ids and metadata.

    Raise ValueError if an option does not apply. `options.encoding` also applies to any file in `other_files`.
    """
    if isinstance(source, str | os.PathLike):
        parsed = _read_path(Path(source).expanduser(), options)
    else:
        parsed = _read_object(source, options)
    if any(map(_is_file, [options.vocabulary, *other_files])):
        parsed = parsed.declare_options("encoding")
    check_options(parsed, options)
    return parsed


def read_metadata(source: object, encoding: str | None) -> pd.DataFrame:
    """Return the table that the `metadata` parameter holds or names."""
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"metadata must be a DataFrame or the path of a table, not {type(source).__name__}")
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"metadata: {path} does not exist, or is not a file")
    check_memory([path])
    try:
        return _read_metadata_file(path, encoding)
    except ValueError as error:
        raise ValueError(
            f"cannot read the metadata in {format_excerpt(path.name)}: {error}\n"
            "Of the reading options, only --encoding applies to it. Save it as a plain CSV file, or pass a DataFrame"
        ) from None


def _read_metadata_file(path: Path, encoding: str | None) -> pd.DataFrame:
    suffix = get_suffix(path)
    if suffix in (*DELIMITED_SUFFIXES, ".txt"):
        return build_metadata_table(delimited.parse_rows(read_unicode_or_legacy_text(path, encoding)))
    if suffix in WORKBOOK_SUFFIXES:
        return build_metadata_table(binary_tables.read_workbook(path, None)[0])
    if suffix == ".parquet":
        return binary_tables.read_parquet(path)
    if suffix in R_SUFFIXES:
        return r_data.read_r_table(path)
    if suffix in JSON_SUFFIXES:
        return convert_records(json_files.parse_json(read_unicode_or_legacy_text(path, encoding), suffix))
    raise ValueError("expected a .csv, .tsv, .txt, .xlsx, .xls, .ods, .json, .jsonl, .parquet, .rds or .rda file")


def check_options(parsed: ParsedInput, options: ReadOptions) -> None:
    """Raise ValueError if `options` sets an option that no reader of `parsed` declared."""
    if isinstance(parsed, CountMatrix):
        form = "counts"
        parsed = parsed.declare_options("transpose", "vocabulary")
    else:
        form = "tokens" if are_tokens(parsed.documents) else "text"
    given = options.get_given_options()
    if options.form == form:
        given.remove("form")
    if unused := [name for name in given if name not in parsed.used_options]:
        names = " or ".join(format_option(name, (options.form or "") if name == "form" else "") for name in unused)
        raise ValueError(
            f"cannot apply {names} to this input, which was read as {form}. "
            f"Reading options that apply to it: {', '.join(sorted(parsed.used_options)) or 'none'}"
        )


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).expanduser().is_file()


def _read_object(source: object, options: ReadOptions) -> ParsedInput:
    content = convert_object(source, options)
    return read_table(content, options) if isinstance(content, pd.DataFrame) else content


def _read_path(path: Path, options: ReadOptions) -> ParsedInput:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if path.is_dir():
        content = read_directory(path, options)
        parsed = read_export_records(content, options) if isinstance(content, exports.Export) else content
        return parsed.declare_options("encoding")
    check_memory([path])
    suffix = get_suffix(path)
    if suffix in DELIMITED_SUFFIXES + PLAIN_TEXT_SUFFIXES + JSON_SUFFIXES + LDAC_SUFFIXES:
        return _parse_text(read_text(path, options.encoding), path, options).declare_options("encoding")
    if suffix in WORKBOOK_SUFFIXES:
        rows, notes = binary_tables.read_workbook(path, options.sheet)
        parsed = read_rows(rows, options)
        return replace(parsed, notes=notes + parsed.notes).declare_options("sheet")
    if suffix == ".parquet":
        return read_table(binary_tables.read_parquet(path), options)
    if suffix in (".mtx", ".mm"):
        return matrices.read_matrix_market(path)
    if suffix in (".npy", ".npz"):
        return _read_object(matrices.read_numpy(path), options)
    if suffix in R_SUFFIXES:
        return _read_object(r_data.read_r_object(path), options)
    raise ValueError(
        f"cannot read {format_excerpt(path.name)}: the file type is not supported. Save it as .csv, .tsv, .xlsx, .txt, "
        ".jsonl, .parquet, .ris, .bib, .mtx, .npz, .ldac or .rds. If it is an archive, extract it"
    )


def _parse_text(text: str, path: Path, options: ReadOptions) -> ParsedInput:
    """Select a parser by the suffix or, for a plain text file, by the content."""
    suffix = get_suffix(path)
    if suffix in JSON_SUFFIXES:
        return _read_object(json_files.parse_json(text, suffix), options)
    if suffix in LDAC_SUFFIXES:
        return matrices.parse_ldac(text)
    if options.form in lines.PLAIN_TEXT_PARSERS:
        return lines.PLAIN_TEXT_PARSERS[options.form](text).declare_options("form")
    if suffix in DELIMITED_SUFFIXES:
        return _parse_delimited(text, options)
    if export := exports.parse_export(text, path):
        return read_export_records(export, options)
    if matrices.is_ldac(text):
        return matrices.parse_ldac(text)
    if json_files.is_json(text):
        return _read_object(json_files.parse_json(text, suffix), options)
    has_table_options = options.text_columns or options.header_row or options.delimiter
    if has_table_options or options.form in ("counts", "long") or text.startswith(delimited.R_VECTOR_HEADER):
        return _parse_delimited(text, options)
    try:
        if delimited.sniff_delimiter(text):
            return _parse_delimited(text, options)
    except ValueError as error:
        raise ValueError(f"{error}\nIf this is not a table, and each line is a document, give --form lines") from None
    lines.check_one_document_per_line(text)
    return lines.parse_lines(text)


def _parse_delimited(text: str, options: ReadOptions) -> ParsedInput:
    rows = delimited.parse_rows(text, options.delimiter, options.quote)
    return read_rows(rows, options).declare_options("delimiter", "quote")
