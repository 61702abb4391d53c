"""Convert a corpus to token sequences: normalize, segment, resolve hyphenation, and tokenize."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from ldarepro.corpus.text.document_term_matrix import DocumentTermMatrix
from ldarepro.corpus.text.hyphenation import count_unbroken_forms, find_broken_words, is_one_word, resolve_breaks
from ldarepro.corpus.text.normalize import normalize_texts
from ldarepro.corpus.text.segmentation import segment_texts
from ldarepro.corpus.text.tokenize import tokenize_text, tokenize_with_gaps
from ldarepro.corpus.text.word_boundaries import WordBoundaries

NORMALIZATION_BATCH_SIZE = 100  # texts: few enough to stay in the CPU cache while every rule is applied
BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")


def tokenize_corpus(
    texts: Iterable[str],
    boundaries: WordBoundaries | None = None,
    known_words: Iterable[str] = (),
    *,
    with_positions: bool = False,
) -> DocumentTermMatrix:
    """Return the token sequence of each text, in its original case.

    If `boundaries` is None, it is inferred from `texts`. Otherwise `known_words` resolves the broken words that are
    not in `boundaries.is_joined`. With `with_positions`, each entry is its token's position, and a number, a
    punctuation mark or a paragraph break leaves a gap.
    """
    batches = itertools.batched(texts, NORMALIZATION_BATCH_SIZE, strict=False)
    normalized = list(itertools.chain.from_iterable(map(normalize_texts, batches)))
    is_presegmented = boundaries.is_presegmented if boundaries else None
    segmented, is_presegmented = segment_texts(normalized, is_presegmented=is_presegmented)
    if with_positions:
        segmented = [BLANK_LINE.sub(" . ", text) for text in segmented]
    # Pretokens are the whitespace-delimited substrings. The later steps run once per distinct pretoken.
    sequences, pretokens, _ = DocumentTermMatrix.from_tokens(map(str.split, segmented))

    is_joined = dict(boundaries.is_joined) if boundaries else {}
    if unresolved := find_broken_words(pretokens) - is_joined.keys():
        if boundaries:
            form_counts = count_unbroken_forms(unresolved, known_words, itertools.repeat(1))
        else:
            form_counts = count_unbroken_forms(unresolved, pretokens, np.bincount(sequences.indices).tolist())
        is_joined |= {word: is_one_word(word, form_counts) for word in sorted(unresolved)}
    if is_joined:
        pretokens = resolve_breaks(pretokens, is_joined)
    boundaries = WordBoundaries(is_presegmented, is_joined)
    matrix = DocumentTermMatrix(sequences, pretokens, boundaries)
    return (
        matrix.split_tokens(tokenize_with_gaps).number_tokens()
        if with_positions
        else matrix.split_tokens(tokenize_text)
    )
