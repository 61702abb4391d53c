"""Parse a plain text file that contains many documents."""

import math
from collections import Counter

import pandas as pd
import regex

from ldarepro.corpus.messages import format_excerpt, format_option
from ldarepro.corpus.parsed import DocumentSet

PARAGRAPH_SEPARATOR = regex.compile(r"\n(?:[^\S\n]*+\n)++")
# In hard-wrapped prose, many continuation lines start in lower case, but few paragraphs do.
MIN_LOWERCASE_LINE_FRACTION, MAX_LOWERCASE_PARAGRAPH_FRACTION = 0.3, 0.1
MAX_PARAGRAPH_LINES = 50  # Blank lines that are further apart are empty documents.
MALLET_LINE = regex.compile(r"\s*+([^\s,]*+)[\s,]*+([^\s,]*+)[\s,]*+(.*)")
LEADING_ID = regex.compile(r"\S*(?:[\d_/]|\.\w)")  # a number, a code, a file name or a URL
FIELD_LABEL = regex.compile(r"^(\p{Lu}[\w ]{0,24}+)(?::|- )", regex.MULTILINE)
MIN_FIELDS_PER_RECORD = 3  # An interview has two labels that alternate.
MIN_FIELD_LINE_FRACTION = 0.1  # Fewer labels than this can recur equally often by chance.


def split_lines(text: str) -> list[str]:
    # str.splitlines also splits at form feeds and other characters that occur inside documents.
    return text.rstrip().split("\n")


def parse_lines(text: str) -> DocumentSet:
    lines = split_lines(text)
    return DocumentSet(ids=range(1, len(lines) + 1), documents=lines, notes=("Each line is a document.",))


def parse_paragraphs(text: str) -> DocumentSet:
    paragraphs = PARAGRAPH_SEPARATOR.split(text.strip())
    notes = ("Each paragraph is a document.",)
    return DocumentSet(ids=range(1, len(paragraphs) + 1), documents=paragraphs, notes=notes)


def parse_mallet(text: str) -> DocumentSet:
    """Parse MALLET's input format: an id, a label and the text on each line."""
    table = _build_mallet_table(split_lines(text))
    return DocumentSet(
        ids=table["id"].tolist(),
        documents=table["text"].tolist(),
        metadata=table[["label"]],
        notes=("Each line is a document's id, label and text.",),
    )


def _build_mallet_table(lines: list[str]) -> pd.DataFrame:
    fields = [MALLET_LINE.match(line).groups() for line in lines if line]
    return pd.DataFrame(fields, columns=["id", "label", "text"], dtype=object)


PLAIN_TEXT_PARSERS = {"lines": parse_lines, "paragraphs": parse_paragraphs, "mallet": parse_mallet}


def check_one_document_per_line(text: str) -> None:
    """Raise ValueError if the text appears to be in the form "paragraphs" or "mallet", or to consist of records."""
    _check_not_records(text)
    _check_not_wrapped(text)
    _check_not_labelled(split_lines(text))


def _check_not_records(text: str) -> None:
    """Raise ValueError if field labels start the lines, in the same order in every record."""
    labels = FIELD_LABEL.findall(text)
    occurrences = Counter(labels)
    min_field_lines = MIN_FIELD_LINE_FRACTION * sum(map(bool, split_lines(text)))
    for record_count, field_count in Counter(occurrences.values()).items():
        if record_count > 1 and field_count >= MIN_FIELDS_PER_RECORD and record_count * field_count >= min_field_lines:
            fields = [label for label in labels if occurrences[label] == record_count]
            if fields == fields[:field_count] * record_count:
                raise ValueError(
                    f"the file seems to contain {record_count:,} records, with fields such as "
                    f"{', '.join(fields[:MIN_FIELDS_PER_RECORD])}. Export them as CSV, RIS or MEDLINE. "
                    f"If each line is a document, give {format_option('form', 'lines')}"
                )


def _check_not_labelled(lines: list[str]) -> None:
    """Raise ValueError if each line starts with a unique id and a repeated label."""
    if not all(LEADING_ID.match(line) for line in lines if line):
        return
    table = _build_mallet_table(lines)
    # The number of distinct first words grows almost linearly with the sentence count. That of labels does not.
    max_label_count = min(len(table) / 2, 2 * math.sqrt(len(table)))
    if table["id"].is_unique and 0 < table["label"].nunique() <= max_label_count:
        raise ValueError(
            f"each line seems to start with an id and a label, as {format_excerpt(lines[0])} does. "
            f"If so, give {format_option('form', 'mallet')}. If they are part of the text, give --form lines"
        )


def _check_not_wrapped(text: str) -> None:
    paragraphs = [split_lines(paragraph) for paragraph in PARAGRAPH_SEPARATOR.split(text.strip())]
    first_is_lower = [lines[0].lstrip()[:1].islower() for lines in paragraphs]
    continuation_is_lower = [line.lstrip()[:1].islower() for lines in paragraphs for line in lines[1:]]
    if (
        len(paragraphs) > 2
        and sum(continuation_is_lower) > MIN_LOWERCASE_LINE_FRACTION * len(continuation_is_lower)
        and sum(first_is_lower) < MAX_LOWERCASE_PARAGRAPH_FRACTION * len(paragraphs)
        and len(continuation_is_lower) < MAX_PARAGRAPH_LINES * len(paragraphs)
    ):
        raise ValueError(
            f"the file seems to contain {len(paragraphs):,} paragraphs, each wrapped over several lines. To make each "
            f"a document, give {format_option('form', 'paragraphs')}. If each line is a document, give --form lines"
        )
