"""Rows, ids and metadata round-trip through a file unchanged."""

import csv
import json
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rdata

from ldarepro import read_corpus

TEXTS = [
    "The miller sold flour to the baker in the town",
    "Rain fell on the fields and the river rose",
    "A judge heard the case of the stolen horse",
    "The choir sang in the church until late",
    "Flour and bread cost more after the flood",
]
WORDS = ["ant", "bee", "cat", "dog", "eel", "fox", "hen", "owl"]


def write_rows(path, rows, delimiter=","):
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, header=False, index=False)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_ids_equal_the_pandas_index(tmp_path, suffix, width, seed):
    rng, header = random.Random(seed), ["group", "text"][-width:]
    rows = [["a", text][-width:] for text in TEXTS]
    for extra_row in rng.choices([[], [""] * width, ["  "], header], k=4):
        rows.insert(rng.randint(0, len(rows)), extra_row)
    delimiter = "\t" if suffix == ".tsv" else ","
    path = write_rows(tmp_path / f"a{suffix}", [header, *rows], delimiter)
    frame = pd.read_excel(path) if suffix == ".xlsx" else pd.read_csv(path, sep=delimiter)
    corpus = read_corpus(path, header_row=1, first_row=2)
    assert frame.loc[corpus.ids, "text"].tolist() == corpus.texts == TEXTS


@pytest.mark.parametrize(
    ("top_rows", "expected"),
    [
        ([["text", "group"]], [0, 2, 3, 4, 5]),
        ([[], ["Survey", ""], ["", ""], ["text", "group"]], [0, 2, 3, 4, 5]),
        ([["", ""]], [1, 3, 4, 5, 6]),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_ids_count_from_the_row_under_the_header(tmp_path, suffix, top_rows, expected):
    rows = [[text, "a"] for text in TEXTS]
    corpus = read_corpus(write_rows(tmp_path / f"a{suffix}", [*top_rows, rows[0], ["", ""], *rows[1:], ["", ""]]))
    assert (corpus.ids, corpus.texts) == (expected, TEXTS)


@pytest.mark.parametrize("gap", [[], ["", ""]])
@pytest.mark.parametrize("last_row", [["A late answer on wheat", ""], ["A late answer on wheat"], ["Wheat", ""]])
def test_text_after_a_gap_is_a_document(tmp_path, gap, last_row):
    rows = [["text", "rating"], *([text, 3] for text in TEXTS), gap, last_row]
    assert read_corpus(write_rows(tmp_path / "a.csv", rows)).texts == [*TEXTS, last_row[0]]


def test_counts_after_a_gap_are_a_document(tmp_path):
    rows = [["ox", "hen"], [3, 2], ["", 3], [2, 1], ["", ""], [4, ""]]
    assert read_corpus(write_rows(tmp_path / "a.csv", rows)).counts.toarray()[-1].tolist() == [4, 0]


def test_counts_that_equal_a_numeric_header_are_a_document(tmp_path):
    rows = [[0, 1, 2], [3, 0, 1], [0, 1, 2], [2, 2, 0]]
    assert read_corpus(write_rows(tmp_path / "a.csv", rows)).counts.toarray().tolist() == rows[1:]


def test_text_beside_a_coincidental_sum_is_a_document():
    table = pd.DataFrame({"audience": [*"abab", "All"], "text": TEXTS, "votes": [1, 0, 1, 1, 3]})
    assert read_corpus(table).texts == TEXTS


@pytest.mark.parametrize("first", ["Football", "football", "COVID-19", "No comment", "Great review", "Good answer"])
@pytest.mark.parametrize("authors", [[], ["ann", "bob", "cy", "dee", "eve", "flo"]])
def test_a_short_first_document_is_never_the_header(tmp_path, first, authors):
    texts = [first, *TEXTS]
    path = write_rows(tmp_path / "a.csv", [[text, *authors[index : index + 1]] for index, text in enumerate(texts)])
    with pytest.raises(ValueError, match="--header-row none"):
        read_corpus(path)
    assert read_corpus(path, header_row="none", stop_words="none").texts == texts


def test_a_document_that_is_a_standard_name_does_not_make_titles_of_those_above(tmp_path):
    texts = [TEXTS[0], "Feedback", *TEXTS[1:]]
    assert read_corpus(write_rows(tmp_path / "a.csv", zip(["text", *texts]))).texts == texts
    with pytest.raises(ValueError, match="--header-row none"):
        read_corpus(write_rows(tmp_path / "a.csv", zip(texts)))


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["2020", "-3", "0"], "int64"),
        (["2020", "", "9007199254740993"], "Int64"),
        (["1.5", "", "2.0"], "float64"),
        *(
            (["1", odd_cell, ""], "str")
            for odd_cell in ("01234", "NA", "n.d.", " 5", "1e3", "TRUE", "12345678901234567891", "+1", "1_0", "2.5")
        ),
        *((["1.1", odd_cell, ""], "str") for odd_cell in ("1.10", "12.000", "nan", "inf", " ")),
    ],
)
def test_metadata_is_written_as_it_was_read(tmp_path, cells, dtype):
    path = write_rows(tmp_path / "a.csv", [["text", "value"], *zip(TEXTS, cells, strict=False)])
    metadata = read_corpus(path).metadata
    assert metadata["value"].dtype == dtype
    assert metadata["value"].isna().tolist() == [cell == "" for cell in cells]
    assert [row[1] for row in csv.reader(metadata.to_csv(header=False).splitlines())] == cells


@pytest.mark.parametrize(
    "values", [[2020, None, 2**53 + 1], [1, None, 2.5], [10**20 + 1, None, 1], [True, None, False], [1.5, None, 2.0]]
)
@pytest.mark.parametrize("omits_nulls", [False, True])
def test_json_values_are_written_as_they_were_read(tmp_path, values, omits_nulls):
    records = [{"text": text, "value": value} for text, value in zip(TEXTS, values, strict=False)]
    if omits_nulls:
        del records[1]["value"]
    (tmp_path / "a.json").write_text(json.dumps(records))
    lines = read_corpus(tmp_path / "a.json").metadata.to_csv(header=False).splitlines()
    assert lines == [f"0,{values[0]}", "1,", f"2,{values[2]}"]


def test_whole_doubles_from_r_are_integers(tmp_path):
    table = pd.DataFrame({"text": TEXTS[:2], "year": [2020.0, np.nan], "price": [1.5, 2.5]})
    rdata.write_rds(tmp_path / "a.rds", table.astype({"text": "string[python]"}))
    assert read_corpus(tmp_path / "a.rds").metadata.to_csv(header=False, index=False).split() == ["2020,1.5", ",2.5"]


def test_parquet_integers_with_nulls_stay_integers(tmp_path):
    pq.write_table(pa.table({"text": TEXTS[:2], "year": [2020, None]}), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet").metadata.to_csv(header=False).split() == ["0,2020", "1,"]


@pytest.mark.parametrize(
    "date_line", ["Y1  -  2019//", "PY  - 2019/05/03/", "PY  - 2019\nY1  - 2020//", "DA  - 2019/05"]
)
def test_ris_tag_variants(tmp_path, date_line):
    record = "TY  -  Journal Article\nT1  -  Wheat\nA1  -  Lee, A.\n{}\nN2  -  {}\nER  -  \n\n"
    (tmp_path / "a.ris").write_text("".join(record.format(date_line, text) for text in TEXTS))
    corpus = read_corpus(tmp_path / "a.ris")
    assert corpus.texts == [f"Wheat \n{text}" for text in TEXTS]
    assert corpus.metadata[["year", "authors"]].to_numpy().tolist() == [[2019, "Lee, A."]] * 5


def write_matrix_market(directory, banner, entry):
    body = f"1 2\n4\n{entry}\n" if banner.startswith("array") else f"1 2 2\n1 1 4\n1 2 {entry}"
    (directory / "a.mtx").write_text(f"%%MatrixMarket matrix {banner} general\n% integer counts\n{body}")
    return directory / "a.mtx"


@pytest.mark.parametrize("banner", ["coordinate integer", "coordinate real", "array integer"])
def test_matrix_market_values_are_never_truncated(tmp_path, banner):
    assert read_corpus(write_matrix_market(tmp_path, banner, "1e+02")).counts.toarray().tolist() == [[4, 100]]
    with pytest.raises(ValueError, match=r"whole numbers.*2\.5"):
        read_corpus(write_matrix_market(tmp_path, banner, "2.5"))
    for entry in "2,5", "1,000", "1 000", "2x":
        with pytest.raises(ValueError, match=f"line 5 is .*{entry}"):
            read_corpus(write_matrix_market(tmp_path, banner, entry))


def test_a_pattern_matrix_cannot_hold_counts(tmp_path):
    with pytest.raises(ValueError, match="line 4"):
        read_corpus(write_matrix_market(tmp_path, "coordinate pattern", "3"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ldac", "2 0:2.5 1:1\n"),
        ("a.csv", "doc,word,n\na,ox,2.5\na,hen,1\nb,ox,3\n"),
        ("a.csv", "ox,hen\n2.5,1\n0,3\n"),
        ("a.json", "[[2.5, 1, 0], [0, 3, 1]]"),
        ("a.json", '[{"ox": 2.5}, {"hen": 1}]'),
    ],
)
def test_fractions_are_rejected_in_every_count_format(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match="tf-idf"):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize("index", [0, len(WORDS)])
@pytest.mark.parametrize(
    ("words", "values"), [(WORDS, [0, 3, 1, 7]), (WORDS[::-1], [1, 2, 1, 3])], ids=["out of order", "never zero"]
)
def test_small_numbers_beside_counts_are_rejected(words, values, index):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(1, (80, len(words))), columns=words)
    assert read_corpus(counts).vocabulary == words
    counts.insert(index, "children", values * 20)
    with pytest.raises(ValueError, match="'children'"):
        read_corpus(counts)
    assert read_corpus(counts, ignore_column="children").vocabulary == words
