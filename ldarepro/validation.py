"""Argument validation. Each error names the parameter and its value."""

import numbers
import re
import reprlib
from collections.abc import Iterable
from typing import Protocol, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ldarepro.system_limits import count_cpus, get_available_memory

MAX_TOKENS = 2**31 - 1  # counts are int32
MAX_TOPICS = 10**7  # slots are int32
MAX_CANDIDATES = 10**4
# Far more than any study needs, so that a mistyped value is rejected instead of running for years.
MAX_SWEEPS, MAX_REPLICATES, MAX_FITS, MAX_JOBS = 10**6, 1000, 10**6, 4096
PRIOR_RANGE = 1e-9, 1e9  # products of priors and counts stay normal float32 numbers
BYTES_PER_ROW_OR_COLUMN = 100  # an upper bound for the index arrays, which even an empty matrix needs


class HasCounts(Protocol):
    @property
    def counts(self) -> sparse.csr_array: ...


type Counts = ArrayLike | sparse.sparray | sparse.spmatrix | HasCounts  # documents x words
type Prior = float | np.ndarray  # a scalar, or one value for each topic or word


def check_integer(name: str, value: object, minimum: int, maximum: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be an integer, not {value!r}")
    number = int(value)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value}")
    return number


def check_fraction(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be a share above 0 and at most 1, not {value!r}")
    return float(value)


def check_topic_counts(topics: object) -> list[int]:
    if not isinstance(topics, Iterable) or isinstance(topics, str):
        raise ValueError(f"topics must be a list or range of integers, not {topics!r}")
    if isinstance(topics, range) and len(topics) > MAX_CANDIDATES:
        raise ValueError(f"topics has {len(topics):,} candidates, and the limit is {MAX_CANDIDATES:,}")
    ks = [check_integer("k", k, 2, MAX_TOPICS) for k in topics]
    if len(ks) > MAX_CANDIDATES:
        raise ValueError(f"topics has {len(ks):,} candidates, and the limit is {MAX_CANDIDATES:,}")
    if not ks:
        raise ValueError("topics is empty: give at least one k")
    return ks


def parse_range(name: str, text: str) -> range:
    """Parse FIRST:LAST or FIRST:LAST:STEP. LAST is inclusive."""
    match = re.fullmatch(r"(\d+):(\d+)(?::([1-9]\d*))?", text.replace(" ", ""))
    if not match or int(match[1]) > int(match[2]):
        raise ValueError(f"{name} must be FIRST:LAST:STEP, such as 5:50:5, or a list such as 5,10,20, not {text!r}")
    first, last, step = (int(part) for part in match.groups(default="1"))
    return range(first, last + 1, step)


def check_fit_count(fit_count: int) -> None:
    if fit_count > MAX_FITS:
        raise ValueError(f"the request needs {fit_count:,} fits, and the limit is {MAX_FITS:,}")


def resolve_job_count(jobs: object) -> int:
    """Validate `jobs`. For None, return the number of CPUs that this process may use, within its cgroup's quota."""
    if jobs is not None:
        return check_integer("jobs", jobs, 1, MAX_JOBS)
    return count_cpus()


@overload
def check_prior(name: str, value: object) -> float: ...
@overload
def check_prior(name: str, value: object, size: int) -> Prior: ...
def check_prior(name: str, value: object, size: int = 1) -> Prior:
    """Return `value` as a positive float, or as an array of `size` positive floats."""
    values = np.asarray(value)
    is_scalar = values.ndim == 0
    is_vector = size > 1 and values.shape == (size,)
    if values.dtype.kind not in "iuf" or not (is_scalar or is_vector):
        expected = "a positive number"
        if size > 1:
            expected += f", or a list of {size} of them"
        raise ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")

    low, high = PRIOR_RANGE
    is_in_range = (values >= low) & (values <= high)
    if not is_in_range.all():
        raise ValueError(f"{name} must be positive, from {low:g} to {high:g}, not {values[~is_in_range][0]}")
    return float(values) if is_scalar else values.astype(float)


def check_count_matrix(counts: Counts) -> sparse.csr_array:
    """Return a documents x words matrix, or an object's `.counts`, as a new int64 CSR array in canonical format."""
    entries = _convert_to_coo(counts)
    values = entries.data.astype(float)
    for is_invalid, requirement in (
        (~np.isfinite(values), "counts must be finite, with none missing"),
        (values < 0, "counts must not be negative"),
        (values != np.floor(values), "counts must be whole numbers (LDA needs counts, not tf-idf or other weights)"),
    ):
        if is_invalid.any():
            index = is_invalid.argmax()
            row, column = entries.row[index], entries.col[index]
            raise ValueError(f"{requirement}, but row {row}, column {column} is {values[index]:g}")
    if not values.any():
        raise ValueError(f"counts has no tokens: its shape is {entries.shape}, and it has no nonzero entry")
    if values.sum() > MAX_TOKENS:
        raise ValueError(f"counts has {values.sum():.3g} tokens, and the limit is {MAX_TOKENS:,}")

    matrix = sparse.csr_array((values.astype(np.int64), (entries.row, entries.col)), shape=entries.shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _convert_to_coo(counts: Counts) -> sparse.coo_array:
    if not hasattr(counts, "__array__"):  # A DataFrame's `.counts` would be the column of that word.
        counts = getattr(counts, "counts", counts)
    matrix: np.ndarray | sparse.sparray = counts if sparse.issparse(counts) else _convert_to_dense(counts)
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"counts must be real numbers, but its dtype is {matrix.dtype}; for text, use read_corpus")
    if matrix.ndim != 2:
        raise ValueError(f"counts must be a documents x words matrix, but its shape is {matrix.shape}")
    check_memory(BYTES_PER_ROW_OR_COLUMN * sum(matrix.shape), f"A matrix of shape {matrix.shape}")
    return sparse.coo_array(matrix)


def _convert_to_dense(counts: Counts) -> np.ndarray:
    array = np.asarray(counts)
    if array.dtype.kind not in "Of":
        return array
    try:  # SciPy accepts neither pandas' nullable columns nor float16.
        return array.astype(float, copy=False)
    except TypeError, ValueError:
        raise ValueError("counts must be numbers, with none missing; for text, use read_corpus") from None


def check_memory(required_bytes: float, description: str) -> None:
    """Raise ValueError if `required_bytes` exceeds the available memory, before the system kills the process."""
    available_bytes = get_available_memory()
    if required_bytes > available_bytes:
        required_gb, available_gb = required_bytes / 1e9, available_bytes / 1e9
        raise ValueError(
            f"{description} needs about {required_gb:,.1f} GB of memory, and {available_gb:.1f} GB is free"
        )
