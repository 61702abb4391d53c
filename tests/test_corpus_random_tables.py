"""Random tables, composed of the features of real ones. None may be misread, and most need no option."""

import csv
import io
import random
from typing import NamedTuple

import numpy as np
import pytest

from ldarepro import read_corpus

NOUNS = """anchor baker barley bread bridge cargo cello choir cider court crane doctor farmer ferry field flood flour
harbour horse judge ladder lamp market miller nurse orchard river sailor school senate steel tide town valley violin
wheat""".split()  # noqa: SIM905

TEXT_NAMES = "text", "Body", "review_text", "Beitrag", "Q7", "Reason for leaving", "What did you like most?"
METADATA_GENERATORS = {
    "id": lambda rng, index: str(index + 1),
    "key": lambda rng, index: f"R_{rng.randrange(10**6)}",
    "Start Date": lambda rng, index: f"2024-0{rng.randint(1, 9)}-{rng.randint(10, 28)} 10:00",
    "year": lambda rng, index: str(rng.randint(1990, 2020)),
    "stars": lambda rng, index: str(rng.randint(1, 5)),
    "likes": lambda rng, index: rng.choice(["", "0", str(rng.randrange(5000))]),
    "Type": lambda rng, index: rng.choice(["Article", "Review", "Book Chapter"]),
    "user": lambda rng, index: f"{rng.choice(NOUNS)}{rng.choice(NOUNS)}{rng.choice(['', index])}",
    "Author": lambda rng, index: " ".join(rng.sample(NOUNS, 2)).title(),
}


class Table(NamedTuple):
    rows: list[list[str]]
    options: dict  # These resolve every ambiguity.
    expected: list  # the texts, or the counts


def generate_sentence(rng, max_words):
    words = rng.choices(NOUNS, k=rng.randint(2, max_words))
    joined = words[0] + "".join(rng.choice([" ", " ", " ", " ", ", ", "; "]) + word for word in words[1:])
    return rng.choice(["{}", "{}.", "{}.", "{}?", '"{}" he said']).format(joined)


def generate_metadata(rng, names, row_count):
    return {name: [METADATA_GENERATORS[name](rng, index) for index in range(row_count)] for name in names}


def generate_text_table(rng):
    row_count, max_words, name = rng.choice([6, 12, 40]), rng.choice([5, 12, 40]), rng.choice(TEXT_NAMES)
    texts = [generate_sentence(rng, max_words) for _ in range(row_count)]
    columns = [
        *generate_metadata(rng, rng.sample(list(METADATA_GENERATORS), rng.randint(0, 5)), row_count).items(),
        (name, texts),
    ]
    rng.shuffle(columns)
    header, cells = zip(*columns, strict=True)
    title = rng.choice([["Export"], ["Answers from the spring survey of all mills, 2024"]])
    # Over a single column, nothing could tell a survey's question from a document that is one.
    questions = [f"What is your {heading}?" for heading in header] if len(header) > 1 else []
    above, header_row = rng.choice(
        [([header], 1), ([header], 1), ([header], 1), ([], "none"), ([title, [], header], 3), ([header, questions], 1)]
    )
    options = {"header_row": header_row, "first_row": len(above) + 1, "text_column": header.index(name) + 1}
    return Table([*above, *zip(*cells, strict=True)], options, texts)


def generate_count_table(rng):
    row_count, words = rng.choice([6, 12, 40]), sorted(rng.sample(NOUNS, rng.choice([6, 30])))
    counts = np.random.default_rng(rng.randrange(10**6)).poisson(rng.choice([0.7, 3]), (row_count, len(words)))
    counts[:, 1] += 1
    counts[-1] += 1  # No document or word is empty.
    zero, names = rng.choice(["0", "0", ""]), [f"speech{index}.txt" for index in range(row_count)]
    columns = {word: [str(count or zero) for count in column] for word, column in zip(words, counts.T, strict=True)}
    if rng.random() < 0.2:
        rows = [["", *names], *([word, *cells] for word, cells in columns.items())]
        return Table(rows, {"header_row": 1, "first_row": 2, "transpose": True}, counts.tolist())
    before = rng.choice(
        [{}, {"": names}, generate_metadata(rng, ["id"], row_count), generate_metadata(rng, ["key", "year"], row_count)]
    )
    labels = [str(index % 2) for index in range(row_count)]
    titles = [generate_sentence(rng, 12) for _ in range(row_count)]
    after = rng.choice([{}, {}, {"label": labels}, {"Outcome": labels}, {"title": titles}])
    columns = before | columns | after
    options = {"header_row": 1, "first_row": 2, "form": "counts", "ignore_column": [*filter(None, before), *after]}
    return Table([list(columns), *zip(*columns.values(), strict=True)], options, counts.tolist())


def get_outcome(generate_table, seed, path):
    rng = random.Random(seed)
    table, delimiter, file = generate_table(rng), rng.choice(",;\t"), io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows(table.rows)
    path.write_text(file.getvalue(), encoding="utf-8", newline="")

    def is_read_correctly(**options):
        corpus = read_corpus(path, **options)
        return (corpus.texts or corpus.counts.toarray().tolist()) == table.expected

    try:
        return "read" if is_read_correctly() else "misread"
    except ValueError as error:
        assert "--" in str(error), "The error must name an option."
        return "rejected" if is_read_correctly(delimiter=delimiter, **table.options) else "misread with options"


@pytest.mark.parametrize(("generate_table", "min_read_count"), [(generate_text_table, 120), (generate_count_table, 40)])
def test_a_random_table_is_read_correctly_or_rejected(tmp_path, generate_table, min_read_count):
    outcomes = [get_outcome(generate_table, seed, tmp_path / "a.csv") for seed in range(200)]
    assert {seed: outcome for seed, outcome in enumerate(outcomes) if outcome.startswith("misread")} == {}
    assert outcomes.count("read") >= min_read_count  # A reader that rejects everything misreads nothing.
