"""The paper's experiment: generated corpora with a known number of topics."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldarepro import validation
from ldarepro.generator import Generated, generate, sample_counts, sample_dirichlet
from ldarepro.gibbs.fitting import Settings
from ldarepro.metrics.likelihood import HeldOut
from ldarepro.reproduce import locations
from ldarepro.runs import format_v1, runner
from ldarepro.runs.curve_fits import BASE_SETTINGS, Dataset, build_fitting_identity
from ldarepro.runs.curves import add_curve_scores
from ldarepro.runs.store import Identity, Store
from ldarepro.seeds import create_rng, derive_seed

GENERATOR_VERSION = 1  # Increment it when a cell's corpus changes.


class Cell(NamedTuple):
    """One corpus of the experiment."""

    prior: float
    true_k: int
    replicate: int

    @property
    def name(self) -> str:
        return f"r{self.replicate:02}-prior{self.prior}-k{self.true_k:03}"

    @property
    def seed(self) -> int:
        return derive_seed(float(self.prior), int(self.true_k), int(self.replicate))


CELL_COLUMNS = list(Cell._fields)


@dataclass(frozen=True)
class ExperimentConfig:
    """An experiment. The defaults are the paper's. Each prior serves as both the true alpha and the true beta."""

    priors: tuple[float, ...] = (0.05, 0.1, 0.2)
    true_ks: tuple[int, ...] = tuple(range(10, 101, 5))
    replicates: int = 10
    topics: tuple[int, ...] = tuple(range(5, 201, 5))
    n_docs: int = 1000
    n_words: int = 1000
    doc_length: float = 100
    held_out_docs: int = 200
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        vars(self).update(
            priors=tuple(sorted({validation.check_prior("a prior", prior) for prior in np.ravel(self.priors)})),
            true_ks=tuple(sorted(set(validation.check_topic_counts(self.true_ks)))),
            topics=tuple(sorted(set(validation.check_topic_counts(self.topics)))),
            replicates=validation.check_integer("replicates", self.replicates, 1, validation.MAX_REPLICATES),
            doc_length=validation.check_prior("doc_length", self.doc_length),
        )
        for name in ("n_docs", "n_words", "held_out_docs"):
            vars(self)[name] = validation.check_integer(name, getattr(self, name), 1)
        validation.check_fit_count(self.n_fits)

    def replace_fields(self, **changes: object) -> ExperimentConfig:
        """Return a copy with the fields, or the fitting settings, in `changes` that are not None."""
        overrides = {name: value for name, value in changes.items() if value is not None}
        setting_overrides = {name: overrides.pop(name) for name in BASE_SETTINGS if name in overrides}
        settings = replace(self.settings, **setting_overrides)  # type: ignore[arg-type]
        return replace(self, settings=settings, **overrides)  # type: ignore[arg-type]

    @property
    def identity(self) -> Identity:
        """The settings that a row depends on, besides its cell and k. The grid is excluded, so that it can grow."""
        corpus_fields = {name: getattr(self, name) for name in ("n_docs", "n_words", "doc_length", "held_out_docs")}
        return {"generator_version": GENERATOR_VERSION, **corpus_fields, **build_fitting_identity(self.settings)}

    @property
    def cells(self) -> list[Cell]:
        """The cells, ordered by replicate, so that a partial run covers the grid evenly."""
        return [
            Cell(prior, k, replicate)
            for replicate in range(self.replicates)
            for prior in self.priors
            for k in self.true_ks
        ]

    @property
    def n_fits(self) -> int:
        return self.replicates * len(self.priors) * len(self.true_ks) * len(self.topics)

    def generate_corpus(self, cell: Cell) -> Generated:
        return generate(cell.true_k, cell.prior, cell.prior, self.n_docs, self.n_words, self.doc_length, cell.seed)

    def build_dataset(self, cell: Cell) -> Dataset:
        data = self.generate_corpus(cell)
        rng = create_rng("held out", cell.seed)
        theta = sample_dirichlet(cell.prior, (self.held_out_docs, cell.true_k), rng)
        held_out_counts = sample_counts(theta, data.phi, rng.poisson(self.doc_length, self.held_out_docs), rng)
        return Dataset(data.counts, HeldOut.split(held_out_counts, rng), data.phi)

    def create_job(self, cell: Cell) -> runner.Job:
        return runner.Job(
            cell.name, cell._asdict(), cell.seed, partial(self.build_dataset, cell), ("held_out", "true_phi")
        )


PROFILES = {
    "paper": ExperimentConfig(),
    # The ratio of documents to words is the paper's, so a topic has the same strength.
    "quick": ExperimentConfig(
        true_ks=(10, 20, 30),
        replicates=2,
        topics=tuple(range(5, 51, 5)),
        n_docs=200,
        n_words=200,
        held_out_docs=40,
        settings=Settings(sweeps=150),
    ),
}


def run_experiment(
    config: ExperimentConfig,
    output_directory: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> None:
    """Run the fits of `config` that are missing from `output_directory`. An interrupted run resumes."""
    store = Store(Path(output_directory).expanduser())
    resources = runner.Resources(validation.resolve_job_count(jobs), scheduler, progress)
    corpus_jobs = [config.create_job(cell) for cell in config.cells]
    with store.lock_for_writing(config.identity):
        runner.check_stored_rows(store, corpus_jobs, config.settings, resources.jobs)
        runner.run_jobs(store, corpus_jobs, config.topics, config.settings, resources)


def load_results(folder: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """Read the recorded fits of the paper's experiment, or those of your own run of it.

    Parameters
    ----------
    folder : str or path, optional
        The `--out` of `ldarepro run`. By default, the 22,800 fits that come with the package.

    Returns
    -------
    DataFrame
        A row for each fit. `prior`, `true_k` and `replicate` name its corpus, `k` is the candidate, and each score has
        a column.

    Examples
    --------
    >>> import ldarepro
    >>> fits = ldarepro.load_results()
    >>> curve = fits.query("prior == 0.05 and true_k == 40 and replicate == 0")
    >>> ldarepro.elbow(curve["k"], curve["confusion"])
    40
    """
    store = Store(locations.RESULTS_DIRECTORY if folder is None else Path(folder).expanduser())
    identity = store.manifest["protocol"]
    if "generator_version" not in identity:
        raise ValueError(f"{store.directory} is not a run of the experiment: a selection's scores are in scores.csv")
    tables = {name: store.read_rows(name) for name in store.list_tables()}
    for name, rows in tables.items():
        # Format 1 has no stamps. Without fitting, a file can be checked only by its name and the length of its chains.
        cell = Cell(*(rows[column].iloc[0] for column in CELL_COLUMNS))
        if not format_v1.matches_name_and_chain_length(rows, name, cell.name, identity):
            raise store.create_mismatch_error(name)
    if not tables:
        return pd.DataFrame(columns=[*CELL_COLUMNS, "k"])
    return add_curve_scores(pd.concat(tables.values(), ignore_index=True).copy(), CELL_COLUMNS)
