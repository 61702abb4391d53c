"""Decompress and decode a file, within the memory limit."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from pyarrow.parquet import ParquetFile
lazy from xopen import xopen

from ldarepro.corpus.messages import format_excerpt, format_option
from ldarepro.system_limits import get_available_memory

COMPRESSION_SUFFIXES = ".gz", ".bz2", ".xz"
R_SUFFIXES = ".rds", ".rda", ".rdata"
ZIP_SUFFIXES = ".xlsx", ".xlsm", ".ods", ".npz"
MIN_MEMORY_PER_INPUT_BYTE = 5  # for the bytes, the text, its documents and their counts
MEASURED_CHUNK_BYTES, MEASURED_CHUNK_ROWS = 2**20, 256


def get_suffix(path: Path) -> str:
    """Return the suffix in lower case, ignoring any compression suffix."""
    if path.suffix.lower() in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower()


@contextmanager
def translate_read_errors(path: Path, kind: str) -> Iterator[None]:
    """Convert a library's exception for a corrupt file into a ValueError that names the file."""
    try:
        yield
    except MemoryError, Warning:
        raise
    except Exception as error:  # Each library has different exception types.
        raise ValueError(f"{format_excerpt(path.name)} is not a readable {kind} file: {error}") from error


def read_bytes(path: Path) -> bytes:
    with xopen(path, "rb", threads=0) as file, translate_read_errors(path, path.suffix):
        return file.read()


def check_memory(paths: list[Path]) -> None:
    """Raise ValueError as soon as the files' total uncompressed size exceeds the limit."""
    free_bytes, total_bytes = get_available_memory(), 0
    for path in paths:
        for chunk_bytes in _measure_chunks(path):
            total_bytes += chunk_bytes
            if MIN_MEMORY_PER_INPUT_BYTE * total_bytes > free_bytes:
                raise ValueError(
                    f"the input exceeds the memory limit at {format_excerpt(path.name)}: its uncompressed size is at "
                    f"least {total_bytes / 1e6:,.0f} MB, reading needs {MIN_MEMORY_PER_INPUT_BYTE} times that, "
                    f"and {free_bytes / 1e6:,.0f} MB is free"
                )


def _measure_chunks(path: Path) -> Iterator[int]:
    """Yield sizes in bytes whose sum is the file's uncompressed size."""
    suffix = get_suffix(path)
    with xopen(path, "rb", threads=0) as file, translate_read_errors(path, path.suffix):
        while chunk := file.read(MEASURED_CHUNK_BYTES):
            yield len(chunk)
    if suffix in ZIP_SUFFIXES and zipfile.is_zipfile(content := io.BytesIO(read_bytes(path))):
        with translate_read_errors(path, suffix), zipfile.ZipFile(content) as archive:
            yield sum(member.file_size for member in archive.infolist())
    elif suffix == ".parquet":  # Its metadata gives sizes after dictionary encoding, which can be far smaller.
        with translate_read_errors(path, "Parquet"):
            batches = ParquetFile(io.BytesIO(read_bytes(path))).iter_batches(MEASURED_CHUNK_ROWS)
            yield from (batch.nbytes for batch in batches)


def read_text(path: Path, encoding: str | None) -> str:
    """Return the decoded text, with Unix line endings."""
    data = read_bytes(path)
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise ValueError(
            f"{format_excerpt(path.name)} is not {encoding or 'UTF-8 or UTF-16'} text: "
            f"name its encoding, such as cp1252, with {format_option('encoding')}"
        ) from None
    # Concatenated files each contribute a byte order mark.
    return text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").replace("\r\n", "\n").replace("\r", "\n")


def read_texts(paths: list[Path], encoding: str | None) -> list[str]:
    """Read files within the memory limit. `encoding` applies only to those that are not Unicode."""
    check_memory(paths)
    texts = []
    for path in paths:
        try:
            texts.append(read_text(path, None))
        except ValueError:
            texts.append(read_text(path, encoding))
    return texts


def read_unicode_or_legacy_text(path: Path, encoding: str | None) -> str:
    """Read a vocabulary or stop-word file, which shares `encoding` with the corpus."""
    return read_texts([path], encoding)[0]
