"""Insert spaces between the words of Chinese, Japanese, Thai, Lao, Khmer and Burmese, with ICU's dictionaries."""

import re
from collections.abc import Sequence
from functools import cache

lazy from icu4py.breakers import WordBreaker

# Code point ranges, because `re` scans for them several times faster than `regex` does for script properties.
UNSPACED_LETTER = (
    "[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai and Lao, Burmese, Khmer
    "\u3041-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # kana
    "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"  # Han
)
# A run after "@" is a handle, which must remain one pretoken so that the tokenizer removes it.
UNSPACED_RUN = re.compile(f"({UNSPACED_LETTER}(?<!@.)(?<!{UNSPACED_LETTER}.){UNSPACED_LETTER}*+)")
UNSPACED_PRETOKEN = re.compile(rf"{UNSPACED_LETTER}\S*+")
# ICU finds under 1 more boundary per space in another segmenter's output, and 4 or more between the spaces of prose.
MAX_BOUNDARIES_PER_SPACE = 2


def segment_run(run: str) -> str:
    """Return a match of `UNSPACED_RUN` with spaces between its words."""
    return " ".join(WordBreaker(run, "und"))


def segment_texts(texts: Sequence[str], *, is_presegmented: bool | None = None) -> tuple[list[str], bool]:
    """Return the texts with spaces between their words, and `is_presegmented`.

    `is_presegmented` says that the user has already segmented the corpus, and is inferred from the majority of `texts`
    if None. A text of such a corpus is left unchanged, unless its runs are too long to be words.
    """
    segment_cached = cache(segment_run)
    segmented: dict[int, str] = {}
    excess_boundaries: dict[int, int] = {}
    presegmented_count = 0
    for index, text in enumerate(texts):
        if text.isascii() or len(parts := UNSPACED_RUN.split(text)) == 1:
            continue
        parts[1::2] = runs = list(map(segment_cached, parts[1::2]))
        segmented[index] = " ".join(parts)
        space_count = len(UNSPACED_PRETOKEN.findall(text)) - 1
        excess_boundaries[index] = "".join(runs).count(" ") - MAX_BOUNDARIES_PER_SPACE * space_count
        presegmented_count += space_count > 0 and excess_boundaries[index] <= 0

    if is_presegmented is None:
        is_presegmented = 2 * presegmented_count > len(segmented)
    if is_presegmented:  # Allow for one more space, so that a text of one long word is not split.
        segmented = {
            index: text for index, text in segmented.items() if excess_boundaries[index] > MAX_BOUNDARIES_PER_SPACE
        }
    return [segmented.get(index, text) for index, text in enumerate(texts)], is_presegmented
