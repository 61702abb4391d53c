"""Decide whether a hyphen at a line break is inside a word ("har-bour") or between two words ("well-known").

`mark_breaks` replaces each such hyphen with a marker, text by text. `resolve_breaks` then replaces the markers, with
evidence from the whole corpus.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import regex

LINE_BREAK_MARKER = "\x02"  # PDFium writes the same character for a hyphen at the end of a line.
SPACE_BREAK_MARKER = "\x03"  # A hyphen and a space, where an export may have replaced a line break.

LETTER_OR_MARK = r"[\p{L}\p{M}]"
HYPHEN_BEFORE_SPACE = re.compile(r"[-\u2010](?<=[^\s-].)\s")  # `re` is faster on simple patterns.
HYPHEN_AT_LINE_END = regex.compile(
    rf"""[-\u2010] (?: (?<={LETTER_OR_MARK}{{2}}.) [ \t]*+[\r\n]\s*+
                       (?!(?:and|und|oder)\b) (?={LETTER_OR_MARK}{{2}}) (?P<word>)
                     | (?<=\w.) [ \t]*+\r?\n[ \t]*+ (?=\w) )                # COVID-19""",
    regex.VERBOSE,
)
HYPHEN_AND_SPACE = regex.compile(r"- (?<=\p{L}{2}..)(?!(?:en|of|or|and|und|oder)\b)(?=\p{Ll}{2})")
BREAK_MARKER = re.compile(f"[{LINE_BREAK_MARKER}{SPACE_BREAK_MARKER}]")
BROKEN_WORD = regex.compile(rf"(?<!{LETTER_OR_MARK}){LETTER_OR_MARK}++(?:{BREAK_MARKER.pattern}{LETTER_OR_MARK}++)++")
WORD_AND_HYPHENATED_SUFFIX = regex.compile(rf"({LETTER_OR_MARK}++)(?=[-\u2010\u2011]({LETTER_OR_MARK}++)|)")


def mark_breaks(text: str) -> str:
    """Replace each hyphen that may break a word, and the whitespace after it, with a marker."""
    if not HYPHEN_BEFORE_SPACE.search(text):
        return text

    def get_replacement(match: regex.Match[str]) -> str:
        is_before_name = text[match.start() - 1].islower() and text[match.end()].isupper()  # Anglo-Saxon
        return "-" if match["word"] is None or is_before_name else LINE_BREAK_MARKER

    return str(HYPHEN_AND_SPACE.sub(SPACE_BREAK_MARKER, HYPHEN_AT_LINE_END.sub(get_replacement, text)))


def find_broken_words(pretokens: Iterable[str]) -> set[str]:
    """Return the words of `pretokens` that contain a marker, in lower case."""
    return {
        word.lower() for pretoken in filter(BREAK_MARKER.search, pretokens) for word in BROKEN_WORD.findall(pretoken)
    }


def count_unbroken_forms(broken_words: set[str], pretokens: Iterable[str], frequencies: Iterable[int]) -> Counter[str]:
    """Count the parts of `broken_words`, and their joined and hyphenated forms, in the pretokens with no marker."""
    forms = {form for word in broken_words for form in (*BREAK_MARKER.split(word), BREAK_MARKER.sub("", word))}
    counts = Counter[str]()
    for pretoken, frequency in zip(pretokens, frequencies, strict=False):
        stripped = pretoken.lower().strip(',.;:!?()"')
        is_relevant = stripped in forms if stripped.isalpha() else not BREAK_MARKER.search(stripped)
        if is_relevant:
            for word, next_word in WORD_AND_HYPHENATED_SUFFIX.findall(stripped):
                if word in forms:
                    counts[word] += frequency
                    counts[f"{word}-{next_word}"] += frequency
    return counts


def is_one_word(broken_word: str, form_counts: Counter[str]) -> bool:
    """Return whether the joined form is more frequent than the hyphenated form.

    If neither occurs, join at a line break, unless every part occurs as a word.
    """
    parts = BREAK_MARKER.split(broken_word)
    joined_count, hyphenated_count = form_counts["".join(parts)], form_counts["-".join(parts)]
    if joined_count or hyphenated_count:
        return joined_count > hyphenated_count
    return SPACE_BREAK_MARKER not in broken_word and not all(form_counts[part] for part in parts)


def resolve_breaks(pretokens: Sequence[str], is_joined: Mapping[str, bool]) -> list[str]:
    """Delete the markers of the broken words for which `is_joined` is true, and replace the others with hyphens."""

    def resolve_word(match: regex.Match[str]) -> str:
        return BREAK_MARKER.sub("" if is_joined[match[0].lower()] else "-", match[0])

    return [
        BROKEN_WORD.sub(resolve_word, pretoken) if BREAK_MARKER.search(pretoken) else pretoken for pretoken in pretokens
    ]
