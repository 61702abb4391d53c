"""Random number generators and digests that are identical on every machine and NumPy version."""

import hashlib
from string import ascii_lowercase

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

SEED_BYTES = 16
DIGEST_LENGTH = 12  # 56 bits: collisions are negligible, and a table's column stays narrow


def derive_seed(*parts: object) -> int:
    """Return a 128-bit seed that depends only on `str` of each of `parts`."""
    label = "/".join(str(part) for part in parts)
    digest = hashlib.sha256(label.encode()).digest()
    return int.from_bytes(digest[:SEED_BYTES], "little")


def create_rng(*parts: object) -> np.random.RandomState:
    """Return an independent generator for `parts`. NumPy guarantees a stable stream for `RandomState` only."""
    seed = derive_seed(*parts).to_bytes(SEED_BYTES, "little")
    return np.random.RandomState(np.frombuffer(seed, "<u4"))


def compute_digest(*arrays: ArrayLike) -> str:
    """Return a hash of integer `arrays`, in letters: a CSV reader could parse hex digits as a number."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(np.array(np.shape(array), "<i8").data)
        hasher.update(np.ascontiguousarray(array, "<i8").data)
    return "".join(ascii_lowercase[byte % 26] for byte in hasher.digest()[:DIGEST_LENGTH])


def compute_corpus_digest(counts: sparse.csr_array) -> str:
    return compute_digest(counts.shape, counts.indptr, counts.indices, counts.data)
