"""A batch of chains on one corpus: build the kernel's state, advance it, and read samples from it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ldarepro.gibbs.kernel import sweep
from ldarepro.gibbs.kernel.counts import CORPUS_FIELD, DOCUMENT_FIELD, FIELDS_PER_SLOT
from ldarepro.gibbs.kernel.sampling import FULL_SEARCH_SIZE, RNG_STATE_WORDS
from ldarepro.gibbs.kernel.simd import LANES
from ldarepro.gibbs.state import Sample, Tokens
from ldarepro.seeds import create_rng
from ldarepro.tasks import Arrays, ProgressCallback, TaskContext, ignore_progress
from ldarepro.validation import Prior

MAX_WORK_PER_KERNEL_CALL = 10**9  # tokens x slots: about 0.1 seconds
FIXED_WORK_PER_TOKEN = 200  # in slots
CACHE_LINE_BYTES = 64


class Chain(NamedTuple):
    """The parameters that determine a chain's bits. `alpha` is a scalar, or has shape (k,)."""

    k: int
    seed: int
    alpha: Prior
    beta: float


def compute_count_shifts(tokens: Tokens) -> np.ndarray:
    """Return, for each word, log2 of the number of bytes that hold its total, and so any of its counts."""
    totals = np.bincount(tokens.words, minlength=tokens.n_words)
    return np.searchsorted([2**8, 2**16], totals, side="right")


def _allocate_aligned(size: int, dtype: DTypeLike) -> np.ndarray:
    """Return zeros that are aligned to a cache line, so that no vector load is split across two."""
    buffer = np.zeros(size + CACHE_LINE_BYTES, dtype)
    offset = (-buffer.ctypes.data % CACHE_LINE_BYTES) // buffer.itemsize
    return buffer[offset : offset + size]


def _compute_offsets(sizes: np.ndarray) -> np.ndarray:
    """Return the start offsets of contiguous segments with these `sizes`, followed by the total size."""
    return np.cumsum(np.append(0, sizes))


def _interleave_chains(table: np.ndarray, width: int) -> np.ndarray:
    """Flatten a `table` of shape (chains, values) in the order (group, value, chain)."""
    by_group = table.reshape(-1, width, table.shape[1])
    return by_group.transpose(0, 2, 1).ravel()


def _compute_lane_bounds(slots: np.ndarray, width: int) -> np.ndarray:
    """Return, for one chain's `slots`, each lane's first slot, and then each lane's last slot that holds a topic."""
    first_slots = slots[0] + np.arange(LANES) * width
    last_slots = np.full(LANES, slots[-1])  # A lane with no topic uses the chain's last slot.
    for lane in range(min(LANES, len(slots))):
        last_slots[lane] = slots[lane::LANES][-1]
    return np.concatenate([first_slots, last_slots])


class ChainBatch:
    """Independent chains that sweep one corpus in lockstep, in groups of `width` (1, 4 or 8)."""

    def __init__(
        self, tokens: Tokens, chains: Sequence[Chain], width: int, initial_topics: Sequence[np.ndarray] = ()
    ) -> None:
        """Initialise chain c from `initial_topics[c]`, or uniformly at random if there is no such item."""
        self.tokens = tokens
        self.chains = list(chains)
        self.beta_scales = np.ones(tokens.n_words)
        padding_count = -len(chains) % width
        padded_chains = self.chains + [self.chains[-1]] * padding_count  # The padding is never read.

        largest_ks = np.reshape([chain.k for chain in padded_chains], (-1, width)).max(axis=1)
        row_counts = (largest_ks + LANES - 1) // LANES
        group_starts = _compute_offsets(row_counts * LANES * width)
        slot_count = int(group_starts[-1])
        slot_dtype = np.uint16 if slot_count <= 2**16 else np.uint32

        self._slots: list[np.ndarray] = []
        self._topic_by_slot = np.zeros(slot_count, np.min_scalar_type(largest_ks.max() - 1))
        self._z = np.empty((len(tokens.words), len(padded_chains)), slot_dtype)
        rng_states = np.empty((len(padded_chains), RNG_STATE_WORDS), np.uint32)
        for c, chain in enumerate(padded_chains):
            topics = np.arange(chain.k)
            slots = (group_starts[c // width] + topics * width + c % width).astype(slot_dtype)
            self._slots.append(slots)
            self._topic_by_slot[slots] = topics

            rng = create_rng("chain", chain.seed, chain.k)
            rng_states[c] = rng.randint(1, 2**32, RNG_STATE_WORDS, dtype=np.uint32)
            if c < len(initial_topics):
                self._z[:, c] = slots[initial_topics[c]]
            else:
                self._z[:, c] = slots[rng.randint(chain.k, size=len(tokens.words), dtype=np.uint32)]

        self._state = self._allocate_state(width, group_starts, rng_states)
        self._priors = self._state.priors.reshape(slot_count, FIELDS_PER_SLOT)
        self._priors[:, CORPUS_FIELD] = 1  # so that a padding slot's factor is 0 / 1
        for c, chain in enumerate(padded_chains):
            self._write_priors(c, chain.alpha, chain.beta)
        sweep.count_tokens(self._state)

    def _allocate_state(self, width: int, group_starts: np.ndarray, rng_states: np.ndarray) -> sweep.KernelState:
        """Return the kernel's tables, with all priors and counts set to 0."""
        tokens = self.tokens
        slot_count = int(group_starts[-1])
        shifts = compute_count_shifts(tokens)
        byte_offsets = _compute_offsets(slot_count << shifts)
        word_offsets = (byte_offsets[:-1] + shifts).astype(np.uint64)  # An offset's COUNT_SHIFT_MASK bits are 0.
        counts = _allocate_aligned(byte_offsets[-1], np.uint8)
        lane_bounds = np.array([_compute_lane_bounds(slots, width) for slots in self._slots], np.int32)
        return sweep.KernelState(
            group=(0,) * width,
            group_starts=group_starts,
            doc_starts=_compute_offsets(np.bincount(tokens.docs, minlength=tokens.n_docs)),
            word_offsets=word_offsets[np.pad(tokens.words, (0, sweep.PREFETCH_DISTANCE))],
            z=self._z.ravel(),
            word_slot_counts=counts,
            word_slot_counts16=counts.view(np.uint16),
            word_slot_counts32=counts.view(np.int32),
            slot_counts=_allocate_aligned(slot_count * FIELDS_PER_SLOT, np.int32),
            priors=_allocate_aligned(slot_count * FIELDS_PER_SLOT, np.float32),
            factors=_allocate_aligned(slot_count, np.float32),
            beta=_allocate_aligned(len(self._slots), np.float32),
            beta_scales=np.ones(len(tokens.words), np.float32),
            lane_bounds=_interleave_chains(lane_bounds, width),
            rng_states=_interleave_chains(rng_states, width),
            running_sums=_allocate_aligned(slot_count, np.float32),
            selection=_allocate_aligned(2 * FULL_SEARCH_SIZE, np.int32),
        )

    def _write_priors(self, chain_index: int, alpha: Prior, beta: float) -> None:
        self._priors[self._slots[chain_index], DOCUMENT_FIELD] = alpha
        self._priors[self._slots[chain_index], CORPUS_FIELD] = self.tokens.n_words * beta
        self._state.beta[chain_index] = beta

    def set_priors(self, chain_index: int, alpha: Prior, beta: float) -> None:
        """Set one chain's priors for all later sweeps."""
        self.chains[chain_index] = self.chains[chain_index]._replace(alpha=alpha, beta=beta)
        self._write_priors(chain_index, alpha, beta)

    def scale_beta(self, scales: np.ndarray) -> None:
        """Set word w's prior, in every chain, to the chain's beta times `scales[w]`. The mean of `scales` must be 1."""
        self.beta_scales = scales
        self._state.beta_scales[:] = scales[self.tokens.words]

    def advance(self, sweeps: int, on_progress: ProgressCallback = ignore_progress) -> None:
        """Run `sweeps` sweeps. `on_progress` receives the sweeps done by each kernel call, and may raise to cancel."""
        n_docs = self.tokens.n_docs
        mean_length = len(self.tokens.words) / n_docs
        work_per_document = (mean_length + 1) * (len(self._state.factors) + FIXED_WORK_PER_TOKEN)
        documents_per_call = max(1, int(MAX_WORK_PER_KERNEL_CALL / work_per_document))
        for start in range(0, sweeps * n_docs, documents_per_call):
            document_count = min(documents_per_call, sweeps * n_docs - start)
            sweep.sample_documents(self._state, start % n_docs, document_count)
            on_progress(document_count / n_docs)

    def iterate_sweeps(self, sweeps: Iterable[int], tables: Arrays, context: TaskContext) -> Iterator[int]:
        """Advance to each of `sweeps` in turn, and yield it. After each, save a checkpoint if one is due.

        `tables` holds everything that the caller accumulates. If the checkpoint belongs to this run, the chains and
        `tables` are restored from it in place, and the sweeps that it has completed are skipped.
        """
        completed_sweeps = self._restore_snapshot(context.checkpoint.load(), tables)
        context.on_progress(completed_sweeps)
        for target in sweeps:
            if target > completed_sweeps:
                self.advance(target - completed_sweeps, context.on_progress)
                completed_sweeps = target
                yield target
                if context.checkpoint.is_due():
                    context.checkpoint.save(self._create_snapshot(completed_sweeps) | tables)

    def _create_snapshot(self, completed_sweeps: int) -> Arrays:
        """Return the arrays of a checkpoint, under their stored keys. The counts are derived from `z`, and omitted."""
        return {
            "done": np.array(completed_sweeps),
            "ks": np.array([chain.k for chain in self.chains]),
            "width": np.array(len(self._state.group)),
            "z": self._z,
            "streams": self._state.rng_states,
            "beta_scales": self.beta_scales,
            "betas": np.array([chain.beta for chain in self.chains]),
            **{f"alpha {c}": np.array(chain.alpha) for c, chain in enumerate(self.chains)},
        }

    def _restore_snapshot(self, saved: Arrays, tables: Arrays) -> int:
        """Restore from `saved` and return its completed sweeps, or return 0 if it belongs to another run."""
        expected = self._create_snapshot(0)
        targets = {"z": self._z, **tables}
        is_compatible = (
            saved.keys() == expected.keys() | tables.keys()
            and all(np.array_equal(saved[key], expected[key]) for key in ("ks", "width"))
            and all(
                (saved[key].shape, saved[key].dtype) == (array.shape, array.dtype) for key, array in targets.items()
            )
            and saved["z"].max() < len(self._topic_by_slot)  # The kernel indexes by z with no bounds checks.
        )
        if not is_compatible:
            return 0

        for key, array in {**targets, "streams": self._state.rng_states}.items():
            array[...] = saved[key]
        for c, beta in enumerate(saved["betas"].tolist()):
            alpha = saved[f"alpha {c}"]
            self.set_priors(c, alpha if alpha.ndim else float(alpha), beta)
        self.scale_beta(saved["beta_scales"])
        self._state.word_slot_counts[:] = 0
        self._state.slot_counts[:] = 0
        sweep.count_tokens(self._state)
        return int(saved["done"])

    def get_sample(self, chain_index: int) -> Sample:
        """Return a copy of one chain's current state."""
        k, _, alpha, beta = self.chains[chain_index]
        z = self._topic_by_slot.take(self._z[:, chain_index]).astype(np.min_scalar_type(k - 1), copy=False)
        return Sample(self.tokens, z, k, alpha, beta)
