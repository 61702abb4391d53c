"""The paper's metrics for a user's corpus, on the runner and the store that the paper's experiment uses."""

import tempfile
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ldarepro import validation
from ldarepro.gibbs import batches
from ldarepro.gibbs.fitting import Settings
from ldarepro.gibbs.state import Tokens
from ldarepro.metrics.likelihood import HeldOut
from ldarepro.metrics.registry import OptionalInput
from ldarepro.runs import runner
from ldarepro.runs.curve_fits import Dataset, build_fitting_identity
from ldarepro.runs.curves import add_curve_scores
from ldarepro.runs.store import Identity, Store
from ldarepro.seeds import compute_corpus_digest, create_rng, derive_seed

# Scoring holds about this many float64 tables of k columns at once.
TABLES_BY_DOCUMENT, TABLES_BY_WORD, TABLES_BY_TOPIC = 3, 7, 2
SCORING_BYTES_PER_TOKEN = 40


class Scoring:
    """A validated request for the chains of the paper's metrics. Only `compute_scores` is slow."""

    def __init__(
        self, counts: sparse.csr_array, settings: Settings, seed: int, replicates: int, held_out: float
    ) -> None:
        self.settings = settings
        self.seed = seed
        is_held_out = _sample_held_out_rows(counts.shape[0], held_out, seed)
        self._counts = counts[~is_held_out] if held_out else counts
        self._held_out = HeldOut.split(counts[is_held_out], create_rng("halve", seed)) if held_out else None
        self.max_k: int = min(self._counts.shape)  # the largest k that can be scored
        self.identity: Identity = {
            "corpus": compute_corpus_digest(counts),
            "held_out": float(held_out),
            "seed": seed,
            **build_fitting_identity(settings),
        }
        self.replicate_count, self.token_count = replicates, int(self._counts.sum())
        self._jobs = [self._create_job(replicate) for replicate in range(replicates)]

    def _create_job(self, replicate: int) -> runner.Job:
        seed = derive_seed(self.seed, replicate) if replicate else self.seed
        extras: tuple[OptionalInput, ...] = () if self._held_out is None else ("held_out",)
        dataset = Dataset(self._counts, self._held_out)
        return runner.Job(f"replicate-{replicate}", {"replicate": replicate}, seed, lambda: dataset, extras)

    def _plan_batches(self, ks: Sequence[int], threads: int) -> list[batches.Batch]:
        chains = [self.settings.create_chain(k, self.seed) for k in ks]
        return batches.plan_batches(Tokens.from_counts(self._counts), chains, threads, self.settings.sweeps)

    def check_limits(self, ks: Sequence[int], threads: int) -> None:
        """Raise ValueError if the largest of `ks` exceeds `max_k` or the available memory."""
        document_count, word_count = self._counts.shape
        k = max(ks)
        if k > self.max_k:
            limit = "documents" if self.max_k == document_count else "words"
            raise ValueError(f"k = {k} is more than the corpus's {self.max_k} {limit}: lower the candidates")
        table_bytes = 8 * k * (TABLES_BY_DOCUMENT * document_count + TABLES_BY_WORD * word_count + TABLES_BY_TOPIC * k)
        validation.check_memory(table_bytes + SCORING_BYTES_PER_TOKEN * self.token_count, "This selection")
        validation.check_memory(
            table_bytes + sum(batch.memory_bytes for batch in self._plan_batches(ks, threads)[:threads]),
            "This selection",
        )

    def check_stored_rows(self, store: Store, threads: int) -> None:
        runner.check_stored_rows(store, self._jobs, self.settings, threads)

    def list_scored_ks(self, store: Store) -> list[int]:
        return [int(k) for k in store.read_rows(self._jobs[0].name)["k"]]

    def compute_scores(self, store: Store, ks: Sequence[int], resources: runner.Resources) -> pd.DataFrame:
        """Return a row for each k and replicate. Call `check_limits` first, and lock `store` with `self.identity`."""
        runner.run_jobs(store, self._jobs, ks, self.settings, resources)
        rows = pd.concat([store.read_rows(job.name) for job in self._jobs])
        return add_curve_scores(rows[rows["k"].isin(ks)], ["replicate"])

    def compute_unstored_scores(self, ks: Sequence[int], resources: runner.Resources) -> pd.DataFrame:
        """Return the table of `compute_scores`, from a temporary store."""
        with tempfile.TemporaryDirectory() as directory, (store := Store(directory)).lock_for_writing(self.identity):
            return self.compute_scores(store, ks, resources)


def _sample_held_out_rows(document_count: int, fraction: float, seed: int) -> np.ndarray:
    is_held_out = np.zeros(document_count, bool)
    if fraction != 0:
        held_out_count = round(validation.check_fraction("held_out", fraction) * document_count)
        if not 2 <= held_out_count <= document_count - 2:
            raise ValueError(f"held_out = {fraction} of {document_count} documents leaves fewer than 2 on one side")
        is_held_out[create_rng("held out", seed).permutation(document_count)[:held_out_count]] = True
    return is_held_out
