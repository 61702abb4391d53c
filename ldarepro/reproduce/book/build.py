"""Build the book: execute the chapters into OUT/source and OUT/tables, then let Jupyter Book write OUT/html.

All three are written to a staging directory, and replace the earlier ones only when the whole build has succeeded.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import nbformat

from ldarepro.reproduce import locations
from ldarepro.reproduce.book import chapters, manifest, notebooks
from ldarepro.reproduce.book.manifest import PRODUCT_DIRECTORIES
from ldarepro.runs.files import hold_lock

STAGING_DIRECTORY_NAME = ".ldarepro-draft"


def build_book(output_directory: Path, parameters: Mapping[str, object], only: Sequence[str] = ()) -> Path:
    """Return the path of the front page. With `only`, the other chapters are reused from the last build."""
    names = chapters.list_chapters()
    if unknown := sorted(set(only) - set(names)):
        raise ValueError(f"unknown chapter {unknown[0]!r}; the chapters are {', '.join(names)}")
    selected_names = list(only) or names
    parameters = chapters.parse_chapter_parameters(selected_names, parameters)
    output_directory = output_directory.expanduser()
    _check_output_directory(output_directory)

    with _create_staging_directory(output_directory) as staging_directory:
        source_directory = staging_directory / "source"
        _copy_pages(source_directory)
        (staging_directory / "tables").mkdir()
        unbuilt_names = [
            name
            for name in names
            if name not in selected_names and not _reuse_chapter(name, output_directory, staging_directory)
        ]

        _execute_into_staging(selected_names, parameters, output_directory, staging_directory)
        _execute_into_staging(unbuilt_names, {}, output_directory, staging_directory)
        notebooks.write_downloads(source_directory)
        _run_jupyter_book(source_directory, staging_directory / "html")

        built_files = manifest.list_product_files(staging_directory)
        _copy_user_files(output_directory, staging_directory)
        # An interrupted `_publish` leaves either build's files.
        manifest.extend_manifest(output_directory, built_files)
        _publish(staging_directory, output_directory)
        manifest.write_manifest(output_directory, built_files)
    return output_directory / "html" / "index.html"


def _check_output_directory(output_directory: Path) -> None:
    if output_directory.resolve().is_relative_to(locations.BOOK_DIRECTORY):
        raise ValueError(f"{output_directory} is inside the book's source: choose another --out")
    built_products = {Path(path).parts[0] for path in manifest.read_manifest(output_directory)}
    for product in PRODUCT_DIRECTORIES:
        path = output_directory / product
        if path.exists() and product not in built_products:
            raise ValueError(f"{path} exists and no build made it: move it, or choose another --out")


def _reuse_chapter(name: str, output_directory: Path, staging_directory: Path) -> bool:
    """Copy a chapter's notebook and tables from the last build. Return False if that build lacks any of them."""
    path = output_directory / "source" / f"{name}.ipynb"
    if not path.exists():
        return False
    table_names = nbformat.read(path, 4).metadata.get(chapters.TABLES_KEY)  # type: ignore[no-untyped-call]
    if table_names is None or not all((output_directory / "tables" / table).exists() for table in table_names):
        return False
    shutil.copy(path, staging_directory / "source")
    for table in table_names:
        shutil.copy(output_directory / "tables" / table, staging_directory / "tables")
    return True


def _copy_user_files(output_directory: Path, staging_directory: Path) -> None:
    """Preserve the files that no build wrote, such as html/CNAME."""
    for path in sorted(manifest.list_product_files(output_directory) - manifest.read_manifest(output_directory)):
        if (staging_directory / path).exists():
            raise ValueError(f"{output_directory / path} exists and no build made it: move it, or choose another --out")
        (staging_directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(output_directory / path, staging_directory / path, follow_symlinks=False)


@contextmanager
def _create_staging_directory(output_directory: Path) -> Iterator[Path]:
    """Yield an empty, locked directory. It is inside `output_directory`, so that publishing only renames."""
    staging_directory = output_directory / STAGING_DIRECTORY_NAME
    output_directory.mkdir(parents=True, exist_ok=True)
    with hold_lock(Path(f"{staging_directory}.lock")):
        shutil.rmtree(staging_directory, ignore_errors=True)  # A build that was killed leaves the directory behind.
        staging_directory.mkdir()
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def _copy_pages(source_directory: Path) -> None:
    """Copy every file that Jupyter Book reads, except the notebooks."""
    (source_directory / "_static").mkdir(parents=True)
    for page in [
        *locations.BOOK_DIRECTORY.glob("*.md"),
        *locations.BOOK_DIRECTORY.glob("*.bib"),
        *locations.BOOK_DIRECTORY.glob("_static/*"),
    ]:
        shutil.copyfile(page, source_directory / page.relative_to(locations.BOOK_DIRECTORY))
    shutil.copyfile(locations.SOURCE / "_config.yml", source_directory / "_config.yml")
    (source_directory / "_toc.yml").write_text(chapters.read_table_of_contents(), encoding="utf-8")


def _execute_into_staging(
    names: Sequence[str], parameters: Mapping[str, object], output_directory: Path, staging_directory: Path
) -> None:
    with closing(
        chapters.execute_chapters(names, parameters, output_directory, tables_directory=staging_directory / "tables")
    ) as executed:
        for name, notebook in executed:
            notebooks.add_download_link(notebook, name)
            nbformat.write(notebook, staging_directory / "source" / f"{name}.ipynb")  # type: ignore[no-untyped-call]
            print(f"executed {name}", file=sys.stderr)


def _run_jupyter_book(source_directory: Path, html_directory: Path) -> None:
    jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    options = ["--warningiserror", "--nitpick", "--keep-going", "--all", "--quiet"]
    process = subprocess.run([*jupyter_book, "build", source_directory, *options], capture_output=True, text=True)
    if process.returncode:
        warnings, _, _ = process.stderr.partition("Traceback")
        print(warnings or process.stderr, file=sys.stderr)
        raise ValueError("Jupyter Book failed, for the reasons above")
    (source_directory / "_build" / "html").rename(html_directory)
    shutil.rmtree(source_directory / "_build")


def _publish(staging_directory: Path, output_directory: Path) -> None:
    """Move all the staged products into `output_directory`, and roll back on any exception."""
    moves = [
        (output_directory / name, staging_directory / f"earlier-{name}")
        for name in PRODUCT_DIRECTORIES
        if (output_directory / name).exists()
    ]
    moves += [
        (staging_directory / name, output_directory / name)
        for name in PRODUCT_DIRECTORIES
        if (staging_directory / name).exists()
    ]
    try:
        for source_path, target_path in moves:
            source_path.rename(target_path)
    except BaseException:
        for source_path, target_path in reversed(moves):
            if target_path.exists() and not source_path.exists():
                target_path.rename(source_path)
        raise
