"""Execute the book's jupytext chapters with papermill."""

import logging
import shutil
import tempfile
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

import jupytext
import papermill
import yaml
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from ldarepro import validation
from ldarepro.reproduce import locations
from ldarepro.reproduce.book.kernels import create_kernel_manager_class
from ldarepro.reproduce.book.parameters import find_assigned_names, parse_parameters

MAX_CONCURRENT_CHAPTERS = 4  # Each chapter starts threads, and loads a copy of the recorded fits.
KERNEL_START_TIMEOUT = 300  # seconds. A kernel starts slowly on a busy machine.
TABLES_KEY = "ldarepro_tables"  # In a notebook's metadata: the file names of the tables that it wrote.
PARAMETER_PROMPTS = {"parameters": "Show the parameters", "injected-parameters": "Show the parameters of this build"}


def read_table_of_contents() -> str:
    """Return `_toc.yml`, with its paths made relative to the book's directory."""
    return (locations.SOURCE / "_toc.yml").read_text(encoding="utf-8").replace(": book/", ": ")


def list_pages() -> list[str]:
    """Return the names of all pages, in the book's order."""
    toc = yaml.safe_load(read_table_of_contents())
    pages = [toc["root"]]
    for part in toc["parts"]:
        pages += [chapter["file"] for chapter in part["chapters"]]
    return pages


def list_chapters() -> list[str]:
    """Return the names of the pages that have code."""
    return [page for page in list_pages() if (locations.BOOK_DIRECTORY / f"{page}.py").exists()]


def _read_notebook(name: str) -> NotebookNode:
    notebook: NotebookNode = jupytext.read(locations.BOOK_DIRECTORY / f"{name}.py")
    return notebook


def list_parameters(name: str) -> set[str]:
    cell = next(cell for cell in _read_notebook(name).cells if "parameters" in cell.metadata.get("tags", []))
    return find_assigned_names(cell.source)


def parse_chapter_parameters(names: Sequence[str], raw_values: Mapping[str, object]) -> dict[str, object]:
    """Parse `raw_values`. Each must be a parameter of one of the chapters `names`."""
    return parse_parameters(raw_values, {parameter for name in names for parameter in list_parameters(name)})


def execute_chapters(
    names: Sequence[str],
    parameters: Mapping[str, object],
    output_directory: Path,
    *,
    tables_directory: Path | None = None,
) -> Generator[tuple[str, NotebookNode]]:
    """Yield each chapter's name and executed notebook, as they finish. One failure, or Ctrl-C, stops them all.

    A chapter receives the parameters that it declares. It writes its fits under `output_directory`, and its tables to
    `tables_directory`, which defaults to `output_directory`/tables.
    """
    parameters = parse_chapter_parameters(names, parameters)
    tables_directory = tables_directory or output_directory / "tables"
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # Its errors are raised as well.
    worker_count = min(MAX_CONCURRENT_CHAPTERS, validation.resolve_job_count(None))
    with (
        tempfile.TemporaryDirectory() as temporary_path,
        ThreadPoolExecutor(worker_count) as pool,
        ExitStack() as kernels,
    ):
        try:
            futures = {}
            for name in dict.fromkeys(names):
                # A directory for each chapter identifies the tables that it wrote.
                chapter_tables = Path(temporary_path, name)
                chapter_tables.mkdir()
                variables = {
                    locations.OUT_VARIABLE: str(output_directory.resolve()),
                    locations.TABLES_VARIABLE: str(chapter_tables),
                }
                futures[
                    pool.submit(
                        _execute_chapter,
                        name,
                        parameters,
                        kernels.enter_context(create_kernel_manager_class(variables)),
                    )
                ] = name
            for future in as_completed(futures):
                name, notebook = futures[future], future.result()
                notebook.metadata[TABLES_KEY] = sorted(path.name for path in Path(temporary_path, name).iterdir())
                shutil.copytree(Path(temporary_path, name), tables_directory, dirs_exist_ok=True)
                yield name, notebook
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _execute_chapter(
    name: str, parameters: Mapping[str, object], manager_class: type[AsyncKernelManager]
) -> NotebookNode:
    declared_names = list_parameters(name)
    try:
        notebook: NotebookNode = papermill.execute_notebook(
            _read_notebook(name),
            output_path=None,
            parameters={key: value for key, value in parameters.items() if key in declared_names},
            progress_bar=False,
            kernel_manager_class=manager_class,
            start_timeout=KERNEL_START_TIMEOUT,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"chapter {name}, cell {error.exec_count}: {error.ename}: {error.evalue}") from None
    except DeadKernelError:
        raise ValueError(f"chapter {name}: its process was killed, perhaps for lack of memory") from None
    notebook.metadata.pop("papermill")
    _hide_parameter_cells(notebook)
    return notebook


def _hide_parameter_cells(notebook: NotebookNode) -> None:
    for cell in notebook.cells:
        for tag, prompt in PARAMETER_PROMPTS.items():
            if tag in cell.metadata.get("tags", []):
                cell.metadata["tags"].append("hide-input")
                cell.metadata["mystnb"] = {"code_prompt_show": prompt}
