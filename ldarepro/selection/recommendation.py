"""Build a recommendation from an estimate and the fitted candidates."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ldarepro.corpus.messages import format_count
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.held_out import MIN_DOCUMENTS
from ldarepro.estimator.search import find_nearest
from ldarepro.metrics.elbow import MIN_ELBOW_POINTS

MAX_CANDIDATE_ERROR = 0.1  # A candidate within this fraction of the estimate is equivalent to it.
MAX_GRID_STEPS = 16  # More candidates add time and little information.
MIN_RELIABLE_DOCUMENTS = 100  # With fewer, agreement is noisy, and a topic may be two or three documents.
MAX_SPAN_WORDS_IN_NOTE = 12  # A note on boilerplate fits on a line or two.
NO_TOPICS_HEADLINE = "No topics stand out from noise, so there is no k to recommend."


class Recommendation(NamedTuple):
    """`k` is always a candidate that was fitted. Trust it as the true number of topics only if `confident`."""

    k: int
    low: int
    high: float  # math.inf if nothing bounds it
    confident: bool
    headline: str
    reasons: list[str]
    next_topics: str | None  # a grid worth trying, as --topics takes it


def suggest_candidates(k: int, max_k: int) -> list[int]:
    """Return `k` and evenly spaced round numbers from k / 4 to 2.5 * k, since an elbow needs points on both sides."""
    low, high = k / 4, min(2.5 * k, max_k)
    round_steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in round_steps if step * MAX_GRID_STEPS >= high - low)
    first = max(step, 2, int(low // step * step))
    last = max(math.ceil(high / step) * step, first + step * (MIN_ELBOW_POINTS - 1))
    return sorted({*range(first, min(last, max_k) + 1, step), min(max(k, 2), max_k)})


def build_recommendation(
    estimate: Estimate, candidates: Sequence[int], searched_ks: Sequence[int], max_k: int
) -> Recommendation:
    """Recommend one of `candidates`. The rule compared `searched_ks`, and the corpus allows up to `max_k`.

    Both sequences are in ascending order.
    """
    k = find_nearest(candidates, estimate.k)
    headline, reasons = (
        _describe_search(estimate, candidates, searched_ks) if searched_ks else _describe_count(estimate)
    )
    is_near = abs(k - estimate.k) <= MAX_CANDIDATE_ERROR * estimate.k
    next_topics = None

    if estimate.basis in ("none", "too little text"):
        reasons.append(f"The tables show k = {k}, the smallest candidate, only as an example.")
    elif k == estimate.k and estimate.basis == "capped":
        headline += f" Start with k = {k}."
        if estimate.k < max_k:
            next_topics = _format_candidates(suggest_candidates(estimate.k, max_k))
    elif k == estimate.k:
        headline += f" Use k = {k}."
    else:
        headline += f" The nearest candidate is k = {k}."
        if estimate.k <= max_k and (estimate.basis == "counted" or not is_near):
            next_topics = _format_candidates(suggest_candidates(estimate.k, max_k))
    confident = estimate.resolved and is_near
    return Recommendation(k, estimate.low, estimate.high, confident, headline, reasons, next_topics)


def describe_confidence(recommendation: Recommendation) -> str:
    """Return a sentence on how certain the recommendation is."""
    if recommendation.low == 1:
        return "Do not rely on any of these topics."
    if recommendation.high == math.inf:
        return f"This is uncertain: the evidence allows any k from {recommendation.low} up."
    span = f"from {recommendation.low} to {recommendation.high}"
    if recommendation.confident:
        return (
            "This is a firm count." if recommendation.low == recommendation.high else f"This is a firm count, {span}."
        )
    if recommendation.low == recommendation.high:
        return f"The choice of k = {recommendation.low} is clearly better than its neighbours."
    return f"Any k {span} is about as good."


def _format_candidates(ks: Sequence[int]) -> str:
    return ",".join(map(str, ks))


def _describe_count(estimate: Estimate) -> tuple[str, list[str]]:
    k, low = estimate.k, estimate.low
    match estimate.basis:
        case "counted":
            return f"The corpus has {k} topics.", ["Independent fits found the same topics, and none besides."]
        case "extrapolated":
            amount = f"about {k} topics" if estimate.resolved else f"at least {low} topics"
            if not estimate.resolved and k > low:
                amount += f", perhaps {k}"
            reason = f"Independent fits agree on at least {low} topics. Others may be too faint or too alike."
            return f"The corpus has {amount}.", [reason]
        case "capped":
            reason = "That is the most that was tried. A larger candidate raises the limit, if the corpus allows one."
            return f"The corpus has {k} topics or more.", [reason]
        case "none":
            reason = (
                "Independent fits agree on nothing. The corpus may have one topic, or too little text for its topics."
            )
            return NO_TOPICS_HEADLINE, [reason]
        case _:
            reason = f"It takes at least {MIN_DOCUMENTS} different documents."
            return "There is too little text, so there is no k to recommend.", [reason]


def _describe_search(
    estimate: Estimate, candidates: Sequence[int], searched_ks: Sequence[int]
) -> tuple[str, list[str]]:
    first, last = searched_ks[0], searched_ks[-1]
    if estimate.basis == "none":
        reason = "No k that was tried predicts held-out words better than chance. The corpus has few topics or none."
        return NO_TOPICS_HEADLINE, [reason]
    if first == last:
        return f"Only k = {first} was compared with chance.", ["It predicts held-out words better than chance."]
    reasons = [
        f"This is a useful number of topics, and not a count of true ones. {len(searched_ks)} values from {first} to "
        f"{last} were scored on independent fits, each of which had to predict the words of documents that it had not "
        "seen."
    ]
    if estimate.high == math.inf:
        reasons.append(f"The score is still high at k = {last}, the last one compared, so there may be finer topics.")
    if larger_ks := [k for k in candidates if k > last]:
        reasons.append(f"Candidates from k = {larger_ks[0]} up were fitted, but had no part in that comparison.")
    if estimate.other_levels:
        levels = " and at ".join(f"k = {k}" for k in estimate.other_levels)
        reasons.append(f"The score has another peak at {levels}, so the corpus can be read at more than one level.")
    return f"The evidence points to about {estimate.k} topics.", reasons


def describe_deduplication(deduplicated: DeduplicatedCorpus, vocabulary: Sequence[str]) -> list[str]:
    """Return notes on duplicates, boilerplate and the number of unique documents."""
    notes = []
    if deduplicated.duplicate_count:
        notes.append(
            f"{format_count(deduplicated.duplicate_count, 'document')} had an earlier one's words, or nearly. "
            "Duplicates count once in choosing k and in the topics. In the tables, every document counts."
        )
    for span in deduplicated.spans:
        words = [vocabulary[index] for index in span.words[:MAX_SPAN_WORDS_IN_NOTE]]
        if len(span.words) > MAX_SPAN_WORDS_IN_NOTE:
            words.append("...")
        notes.append(f"Many documents repeat a passage, which was left out as boilerplate: {', '.join(words)}.")
    if deduplicated.counts.shape[0] < MIN_RELIABLE_DOCUMENTS:
        notes.append("There are few documents. If they are long, cut them into paragraphs or pages.")
    return notes
