"""The tokenizer's decisions that depend on the whole corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class WordBoundaries:
    """Corpus-level tokenizer state, saved so that a single text is tokenized as it was in the corpus."""

    is_presegmented: bool = False  # See `segment_texts`.
    is_joined: Mapping[str, bool] = field(default_factory=dict, hash=False)  # See `resolve_breaks`.
    keeps_numbers: bool = True  # False if the vocabulary may have "il" for "IL-6", as one of format 1 does.


# For a vocabulary from another tokenizer: the user's, or that of format 1.
EXTERNAL_BOUNDARIES = WordBoundaries(is_presegmented=True, keeps_numbers=False)
