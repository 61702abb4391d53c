"""`Estimate`, the result of a search for the number of topics."""

from dataclasses import dataclass, field
from typing import Literal

from ldarepro.estimator.counting.topic_count import Round

Basis = Literal["agreed", "counted", "extrapolated", "capped", "none", "too little text"]


@dataclass(frozen=True)
class Estimate:
    """The number of topics in a corpus, and how sure that is.

    Attributes
    ----------
    k : int
        The best single answer. It is 1 if there is none.
    low, high : int, and int or math.inf
        The range that should hold the true number. For "agreed", the adjacent candidates whose scores differ from the
        best by under two standard errors of that difference.
    resolved : bool
        Whether the corpus has a true number of topics, and `k` should be within 10% of it.
    basis : str
        - "agreed": topics keep dividing, as in most real text, and the score peaks around `k`.
        - "counted": the corpus behaves as LDA says, and every chain finds the same topics.
        - "extrapolated": they find at least `low` topics. Others may be too faint, or too alike, to tell apart.
        - "capped": there are at least as many topics as `max_k` and the corpus's size allow.
        - "none": no topic stands out from noise, or no k predicts held-out words better than chance.
        - "too little text": there are under 10 different documents.
    other_levels : tuple of int
        Other k at which the score has a clear peak, such as stories within sections.
    misfit : float
        How far words' repeats within documents are from LDA's. Topics are counted if it is small.
    rounds : tuple
        The statistics of each round of sweeps, if topics were counted.
    """

    k: int
    low: int
    high: float
    resolved: bool
    basis: Basis
    other_levels: tuple[int, ...] = ()
    misfit: float = field(default=0.0, repr=False)
    rounds: tuple[Round, ...] = field(default=(), repr=False)
