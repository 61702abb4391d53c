"""Check a user's labels for topics, and the groups of topics that they merge. Topics are numbered from 1."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ldarepro import validation
from ldarepro.corpus.formats.decoding import read_unicode_or_legacy_text
from ldarepro.corpus.formats.delimited import parse_rows
from ldarepro.corpus.messages import format_excerpt

DOMINANT_TOPIC_COLUMN = "dominant_topic"
TOKEN_COUNT_COLUMNS = "known_tokens", "unknown_tokens"
RESERVED_COLUMNS = "id", DOMINANT_TOPIC_COLUMN, *TOKEN_COUNT_COLUMNS  # of the tables that have a column for each topic

type LabelSource = Mapping[int, str] | str | os.PathLike[str]


def load_labels(source: LabelSource, k: int = validation.MAX_TOPICS) -> dict[int, str]:
    """Return the labels in a mapping, or in a CSV file of topic and label. Blank labels are omitted."""
    pairs = source.items() if isinstance(source, Mapping) else _read_pairs(Path(source).expanduser())
    labels: dict[int, str] = {}
    for topic, label in pairs:
        number = validation.check_integer("a labelled topic", topic, 1, k)
        if not isinstance(label, str) or label.strip() in RESERVED_COLUMNS:
            raise ValueError(f"the label of topic {number} must be text other than {RESERVED_COLUMNS}, not {label!r}")
        label = " ".join(label.split())
        if labels.setdefault(number, label) != label:
            raise ValueError(f"topic {number} has two labels, {labels[number]!r} and {label!r}")
    return {number: label for number, label in labels.items() if label}


def _read_pairs(path: Path) -> list[tuple[int, str]]:
    rows = [row for row in parse_rows(read_unicode_or_legacy_text(path, None)) if any(map(str.strip, row))]
    header = [cell.strip().casefold() for cell in rows[0]] if rows else []
    if {"topic", "label"} <= set(header):
        topic_index, label_index, rows = header.index("topic"), header.index("label"), rows[1:]
    elif len(header) == 2:
        topic_index, label_index = 0, 1
    else:
        raise ValueError(f"{format_excerpt(path.name)} must have the columns topic and label")
    pairs = []
    for row in rows:
        cells = row + [""] * (len(header) - len(row))
        number = cells[topic_index].strip().casefold().removeprefix("topic_")
        if not number.isdecimal() or len(cells) > len(header):
            raise ValueError(
                f"each row of {format_excerpt(path.name)} must have a topic's number and one label, under the header "
                f"topic,label, but one is {format_excerpt(','.join(row))}"
            )
        pairs.append((int(number), cells[label_index]))
    return pairs


def list_topic_names(labels: Sequence[str]) -> list[str]:
    """Return each label or, if it is empty, topic_N. Raise ValueError unless these are unique."""
    names = [label or f"topic_{number}" for number, label in enumerate(labels, 1)]
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"two topics would be named {format_excerpt(duplicates[0])}: to join them, use merge_topics")
    return names


def group_by_label(labels: Mapping[int, str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for number, label in sorted(labels.items()):
        groups[label].append(number)
    return groups


def build_merge_targets(groups: Iterable[Iterable[int]], k: int) -> np.ndarray:
    """Return each topic's index after the merge. A group takes the position of its first topic."""
    targets, merged = np.arange(k), set[int]()
    for group in groups:
        if not isinstance(group, Iterable):
            raise ValueError(f"groups must be lists of topics, such as [[3, 7]], but one is {group!r}")
        indices = {validation.check_integer("a merged topic", topic, 1, k) - 1 for topic in group}
        if repeated := indices & merged:
            raise ValueError(f"topic {min(repeated) + 1} is in two groups")
        merged |= indices
        targets[list(indices)] = min(indices, default=0)
    return np.asarray(np.unique(targets, return_inverse=True)[1])


def sum_topics(values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Sum the last axis of `values`, which has an entry for each topic, by `targets`."""
    order = np.argsort(targets, kind="stable")
    return np.add.reduceat(values[..., order], np.flatnonzero(np.diff(targets[order], prepend=-1)), axis=-1)
