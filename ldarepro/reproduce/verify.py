"""Verify that the recorded fits and the book's tables reproduce. Each check yields a message for each failure."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ldarepro import validation
from ldarepro.estimator.search import estimate_k
from ldarepro.gibbs.fitting import fit_many
from ldarepro.reproduce import locations
from ldarepro.reproduce.book import chapters
from ldarepro.reproduce.experiment import CELL_COLUMNS, PROFILES, Cell, ExperimentConfig
from ldarepro.runs import runner
from ldarepro.runs.files import write_text
from ldarepro.runs.store import Store
from ldarepro.seeds import compute_corpus_digest, create_rng

RELATIVE_TOLERANCE = 1e-6  # BLAS and libm differ between machines in the last digits
EARLY_CORPUS_COUNT, EARLY_K_COUNT = 25, 8  # refitted to the first kept sweep
FULL_CORPUS_COUNT, FULL_K_COUNT = 2, 4
DIGEST_STAGES = "corpus_digest", "early_digest", "final_digest"  # in the order in which a fit computes them
CHECKSUMS_FILE = "checksums.csv"


def verify_results(
    seed: int | None = None, *, refit_all: bool = False, update: bool = False, built: Path | None = None
) -> list[str]:
    """Return the failure messages. With `update`, accept the current results and tables, and refit nothing.

    `built` is the output directory of a finished build. Its tables are compared, and no chapter is executed.
    """
    built = built and built.expanduser()
    if built and not (built / "tables").is_dir():
        raise ValueError(f"--built {built} has no tables directory: give the --out of a finished build")
    config, results_directory, expected_directory = (
        PROFILES["paper"],
        locations.RESULTS_DIRECTORY,
        locations.BOOK_DIRECTORY / "expected",
    )
    failures = list(check_record(config, results_directory))
    if not update:
        failures += check_files(results_directory, expected_directory)
    if failures:
        return failures
    with tempfile.TemporaryDirectory() as temporary_path:
        if update:
            return _update_expected(_prepare_tables(built, Path(temporary_path)), results_directory, expected_directory)
        seed = _derive_commit_seed() if seed is None else seed
        print(f"The record is intact, and has all {config.n_fits:,} fits.")
        print(f"Refitting {'all of them' if refit_all else f'a sample, drawn with --seed {seed}'}.", flush=True)
        failures = [
            *check_fits(config, results_directory, seed, refit_all),
            *check_estimate(config, results_directory, seed),
        ]
        print("Checking the table behind every figure and verdict.", flush=True)
        tables_directory = _prepare_tables(built, Path(temporary_path))
        return [*failures, *check_tables(tables_directory, expected_directory)]


def _derive_commit_seed() -> int:
    if not (locations.SOURCE / ".git").exists():
        return 0
    return int(subprocess.check_output(["git", "-C", locations.SOURCE, "rev-parse", "HEAD"])[:8], 16)


def _prepare_tables(build_directory: Path | None, temporary_path: Path) -> Path:
    """Return the tables' directory. Without `build_directory`, execute every chapter to write them."""
    if build_directory:
        return build_directory / "tables"
    for _ in chapters.execute_chapters(chapters.list_chapters(), {}, temporary_path):
        pass
    return temporary_path / "tables"


def compute_checksums(results_directory: Path) -> pd.Series:
    files = sorted(path for path in results_directory.rglob("[!.]*") if path.suffix in (".csv", ".json"))
    checksums = {
        path.relative_to(results_directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        for path in files
    }
    return pd.Series(checksums, name="sha256").rename_axis("file")


def _update_expected(tables_directory: Path, results_directory: Path, expected_directory: Path) -> list[str]:
    if not locations.IN_CHECKOUT:
        raise ValueError("--update needs a checkout, as it would write inside the installed package")
    shutil.rmtree(expected_directory, ignore_errors=True)
    shutil.copytree(tables_directory, expected_directory / "tables")
    write_text(expected_directory / CHECKSUMS_FILE, compute_checksums(results_directory).to_csv())
    return []


def check_record(config: ExperimentConfig, results_directory: Path) -> Iterator[str]:
    """Check that the store has the identity of `config`, and all of its fits and scores."""
    store = Store(results_directory)
    for difference in store.list_differences(config.identity):
        yield f"The record's settings differ from the experiment's: {difference}."
    for job, missing_scores in runner.find_missing_scores(
        store, [config.create_job(cell) for cell in config.cells], config.topics
    ):
        if unfitted := set(missing_scores) - set(store.read_rows(job.name)["k"]):
            yield f"{job.name} lacks {len(unfitted)} of its {len(config.topics)} fits: `ldarepro run` makes them"
        else:
            columns = sorted(set().union(*missing_scores.values()))
            yield f"{job.name} lacks the scores {', '.join(columns)}: `ldarepro run` adds them"


def check_files(results_directory: Path, expected_directory: Path) -> Iterator[str]:
    """Check that the recorded files match the accepted checksums."""
    expected = pd.read_csv(expected_directory / CHECKSUMS_FILE, index_col="file", dtype=str)["sha256"]
    actual = compute_checksums(results_directory)
    for name in expected.index.union(actual.index):
        if name not in actual:
            yield f"{name}: the recorded file is missing."
        elif name not in expected:
            yield f"{name}: the recorded file has no checksum. Accept it with --update."
        elif expected[name] != actual[name]:
            yield f"{name}: sha256 is {actual[name]}, expected {expected[name]}."


def check_fits(config: ExperimentConfig, results_directory: Path, seed: int, refit_all: bool = False) -> Iterator[str]:
    curves = {
        Cell(*key): rows.set_index("k") for key, rows in Store(results_directory).read_all_rows().groupby(CELL_COLUMNS)
    }
    rng = create_rng("verify", seed)

    def draw_sample[Item](items: Sequence[Item], size: int) -> list[Item]:
        return [items[index] for index in sorted(rng.permutation(len(items))[:size])]

    early_settings = asdict(replace(config.settings, sweeps=config.settings.keep))
    for cell in draw_sample(config.cells, EARLY_CORPUS_COUNT):
        counts = config.generate_corpus(cell).counts
        for fit in fit_many(counts, draw_sample(config.topics, EARLY_K_COUNT), seed=cell.seed, **early_settings):
            digests = {"corpus_digest": compute_corpus_digest(counts), "early_digest": fit.digest()}
            yield from _compare_fit(cell, fit.k, pd.Series(digests), curves[cell].loc[fit.k])

    # One run for all the corpora, so that each thread has a corpus, and enough chains to fill its SIMD lanes.
    cells = config.cells if refit_all else draw_sample(config.cells, FULL_CORPUS_COUNT)
    ks = config.topics if refit_all else draw_sample(config.topics, FULL_K_COUNT)
    resources = runner.Resources(validation.resolve_job_count(None), progress=refit_all)
    with (
        tempfile.TemporaryDirectory() as temporary_path,
        (store := Store(temporary_path)).lock_for_writing(config.identity),
    ):
        runner.run_jobs(store, [config.create_job(cell) for cell in cells], ks, config.settings, resources)
        for cell in cells:
            for k, row in store.read_rows(cell.name).set_index("k").iterrows():
                yield from _compare_fit(cell, k, row, curves[cell].loc[k])


def _compare_fit(cell: Cell, k: int, actual: pd.Series, expected: pd.Series) -> Iterator[str]:
    """Report the earliest stage that differs: the corpus, the sampler's state, or the scores."""
    columns = [name for name in actual.index if not _compare_values([actual[name]], [expected.get(name)]).all()]
    if columns := [name for name in DIGEST_STAGES if name in columns][:1] or columns:
        differences = (f"{name} is {actual[name]}, expected {expected.get(name)}" for name in columns)
        yield f"{cell.name}, k={k}: {'; '.join(differences)}."


def check_estimate(config: ExperimentConfig, results_directory: Path, seed: int) -> Iterator[str]:
    rows = Store(results_directory / "estimator").read_all_rows().query("basis == 'counted'").to_dict("records")
    row = rows[create_rng("verify estimate", seed).randint(len(rows))]
    cell = Cell(*(row[name] for name in CELL_COLUMNS))
    k = estimate_k(config.generate_corpus(cell).counts).k
    if k != row["k"]:
        yield f"{cell.name}: estimated k is {k}, expected {row['k']}."


def check_tables(tables_directory: Path, expected_directory: Path) -> Iterator[str]:
    directories = tables_directory, expected_directory / "tables"
    for name in sorted({path.name for directory in directories for path in directory.glob("*.csv")}):
        paths, title = [directory / name for directory in directories], name.removesuffix(".csv")
        if not all(path.exists() for path in paths):
            yield f"{title}: the table is {'new' if paths[0].exists() else 'missing'}."
            continue
        actual, expected = map(pd.read_csv, paths)
        if list(actual) != list(expected):
            yield f"{title}: columns are {list(actual)}, expected {list(expected)}."
            continue
        if len(actual) != len(expected):
            yield f"{title}: row count is {len(actual)}, expected {len(expected)}."
            continue
        for column in actual:
            if not (is_equal := _compare_values(actual[column].tolist(), expected[column].tolist())).all():
                row = is_equal.argmin()
                yield f"{title}, row {row + 1}: {column} is {actual[column][row]}, expected {expected[column][row]}."
                break


def _compare_values(actual: list[object], expected: list[object]) -> np.ndarray:
    """Return a mask of the equal values: floats to RELATIVE_TOLERANCE, and other types exactly."""
    actual_array, expected_array = np.array(actual), np.array(expected)
    if "f" in actual_array.dtype.kind + expected_array.dtype.kind and {
        actual_array.dtype.kind,
        expected_array.dtype.kind,
    } <= set("if"):
        return np.asarray(np.isclose(actual_array, expected_array, rtol=RELATIVE_TOLERANCE, atol=1e-12, equal_nan=True))
    return np.asarray(actual_array.astype(str) == expected_array.astype(str))
