"""Exports of databases, directories, vocabularies and Python's containers."""

import gzip
import json
import tracemalloc
from collections import Counter, namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy import io as scipy_io
from scipy import sparse

from ldarepro import read_corpus

# Each template is filled in twice. Only the title and the two lines of text may be counted.
EXPORTS = {
    "MEDLINE": ("", "PMID- 90{n}\nOWN - NLM\nTI  - {title}\nAB  - {one}\n      {two}\nFAU - Lee, Ann\n\n"),
    "RIS": ("Provider: a press\n\n", "TY  - JOUR\nAU  - Lee, Ann\nT1  - {title}\nAB  - {one}\n{two}\nER  - \n\n"),
    "Web of Science": (
        "FN Clarivate Analytics Web of Science\nVR 1.0\n",
        "PT J\nAU Lee, A\n   Roe, B\nTI {title}\nAB {one}\n   {two}\nPY 2020\nUT WOS:{n}\nER\n\n",
    ),
    "EndNote": ("", "%0 Journal Article\n%A Lee, Ann\n%T {title}\n%X {one}\n{two}\n%D 2020\n\n"),
    "BibTeX": (
        "Scopus\nEXPORT DATE: 1 May 2020\n\n",
        "@ARTICLE{{Lee2020,\n author = {{Lee, Ann}},\n title = {{{{{title}}}}},\n"
        " abstract = {{5% \\emph{{{one}}}\n {two}}}\n}}\n\n",
    ),
    "ProQuest": (
        "",
        "_" * 60 + "\n\n{title}\n\nAuthor: Lee, Ann\n\nFull text: {one}\n{two}\n\nSubject: Farms\n\n"
        "Title: {title}\n\nProQuest document ID: 12{n}\n\n",
    ),
    "Scopus": (
        "Scopus\nEXPORT DATE: 1 May 2020\n\n",
        "Lee A.\nAUTHOR FULL NAMES: Lee, Ann (57{n})\n57{n}\n{title}\n(2020) Journal of Mills, 1 (2), pp. 3 - 4\n"
        "DOI: 10.1000/{n}\nhttps://example.org/record{n}\n\nABSTRACT: {one}\n{two}\nAUTHOR KEYWORDS: farms\n"
        "DOCUMENT TYPE: Article\nSOURCE: Scopus\n\n",
    ),
    "Nexis": (
        "Download Request: Selected Items\n\n",
        "      {n} of 2 DOCUMENTS\n\n     The Daily Post\n\n     May 1, 2020 Friday\n\n{title}\n\nBYLINE: Ann Lee\n\n"
        "LENGTH: 20 words\n\n{one}\n\n{two}\n\nLOAD-DATE: May 2, 2020\n\n     Copyright 2020 The Daily Post\n\n",
    ),
    "Nexis Uni": (
        "",
        "{title}\nThe Daily Post\nMay 1, 2020 Friday\n\nCopyright 2020 The Daily Post\nLength: 20 words\n"
        "Body\n\n{one}\n{two}\n\nLoad-Date: May 2, 2020\n\nEnd of Document\n",
    ),
    "Factiva": (
        "",
        "News\n{title}\nAnn Lee\n20 words\n1 May 2020\nThe Daily Post\nEnglish\n(c) 2020 The Daily Post\n\n"
        "{one}\n\n{two}\n\nDocument DAILYP0020200501eg510000{n}\n\n",
    ),
    "Factiva, with field codes": (
        "",
        "SE\tNews\nHD\t{title}\nWC\t20 words\nPD\t1 May 2020\nSN\tThe Daily Post\nLP\n{one}\n\nTD\n{two}\n\n"
        "PUB\tDaily Press\n\nAN\tDocument DAILYP0020200501eg510000{n}\n\n",
    ),
}
RECORDS = [
    {"n": 1, "title": "Flour", "one": "The miller and", "two": "the baker."},
    {"n": 2, "title": "Rain", "one": "The river and", "two": "the miller."},
]


def format_export(name):
    preamble, template = EXPORTS[name]
    return preamble + "".join(template.format(**record) for record in RECORDS)


def get_bags(corpus):
    return [
        {word: count for word, count in zip(corpus.vocabulary, row, strict=True) if count}
        for row in corpus.counts.toarray()
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", EXPORTS)
def test_a_record_is_one_document(tmp_path, name, line_end):
    (tmp_path / "a.txt").write_text(format_export(name), encoding="utf-8-sig", newline=line_end)
    corpus = read_corpus(tmp_path / "a.txt")
    expected = [{"miller": 1, "baker": 1}, {"river": 1, "miller": 1}]
    if name in ("Nexis", "Nexis Uni", "Factiva"):  # Nothing marks their headlines.
        assert "Flour" in corpus.metadata["head"].iloc[0]
    elif name == "Scopus":  # Nothing marks its titles either.
        assert corpus.metadata["doi"].str.split().str[0].tolist() == ["10.1000/1", "10.1000/2"]
    else:
        expected = [expected[0] | {"flour": 1}, expected[1] | {"rain": 1}]
    assert get_bags(corpus) == expected


@pytest.mark.parametrize("dash", ["\xa0 \u2013 ", "\t- "])
def test_an_export_that_has_been_through_an_editor(tmp_path, dash):
    (tmp_path / "a.ris").write_text(format_export("RIS").replace("  - ", dash), encoding="utf-8")
    assert read_corpus(tmp_path / "a.ris").texts[0].split() == ["Flour", "The", "miller", "and", "the", "baker."]


@pytest.mark.parametrize("name", ["Nexis Uni", "Factiva", "Factiva, with field codes"])
def test_an_export_from_a_german_interface(tmp_path, name):
    german = format_export(name).replace("End of Document", "Ende des Dokuments").replace("Document", "Dokument")
    (tmp_path / "de.txt").write_text(german.replace("words", "Wörter"), encoding="utf-8")
    (tmp_path / "en.txt").write_text(format_export(name))
    assert read_corpus(tmp_path / "de.txt").texts == read_corpus(tmp_path / "en.txt").texts


def test_a_placeholder_for_an_abstract_is_not_a_text(tmp_path):
    (tmp_path / "a.txt").write_text(
        format_export("ProQuest").replace("Full text:", "Abstract: None available.\nFull text:")
    )
    assert read_corpus(tmp_path / "a.txt").vocabulary == ["baker", "flour", "miller", "rain", "river"]


def test_a_file_named_as_an_export_is_never_read_as_prose(tmp_path):
    (tmp_path / "a.ris").write_text("TY: JOUR\nTI: Flour\n")
    for source in tmp_path / "a.ris", tmp_path:
        with pytest.raises(ValueError, match="not a readable export"):
            read_corpus(source)


def test_exports_and_texts_cannot_share_a_directory(tmp_path):
    with pytest.raises(ValueError, match=r"no \.txt files"):
        read_corpus(tmp_path)
    (tmp_path / "a.txt").write_text("bread")
    (tmp_path / "b.pdf").write_text("%PDF")
    assert "Left out 1 file not in plain text, such as 'b.pdf'." in read_corpus(tmp_path).notes
    (tmp_path / "c.ris").write_text(format_export("RIS"))
    with pytest.raises(ValueError, match="separate directories"):
        read_corpus(tmp_path)


def test_an_exports_ids_and_columns(tmp_path):
    (tmp_path / "a.txt").write_text(format_export("MEDLINE"))
    corpus = read_corpus(tmp_path / "a.txt", text_column="title")
    assert (corpus.ids, corpus.texts) == (["901", "902"], ["Flour", "Rain"])


@pytest.mark.parametrize(
    "content",
    [
        "The miller sold flour.\nThe baker bought it.\n\n" * 3,  # paragraphs, but not wrapped
        "miller flour\nbaker bread\n\n" * 3,  # all in lower case
        "Mills grind flour\nOvens bake bread\nSheep grind teeth\nCooks bake pies\nDogs bake nothing\nHens grind corn\n",
        "2020 was dry\n2020 was hot\n2021 was wet\n" * 2,  # no ids
    ],
)
def test_lines_that_are_whole_documents(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    assert len(read_corpus(tmp_path / "a.txt").ids) == 6


def test_a_directory_of_exports(tmp_path):
    (tmp_path / "a.txt").write_text(format_export("Web of Science"))
    (tmp_path / "b.ris").write_text(format_export("RIS"))
    assert read_corpus(tmp_path).metadata["file"].tolist() == ["a.txt", "a.txt", "b.ris", "b.ris"]


def test_the_parts_of_a_table_are_not_documents(tmp_path):
    parts = [f"PT\ttext\nJ\t{text}\nJ\tflour\n" for text in TEXTS]
    for index, part in enumerate(parts):
        (tmp_path / f"part{index}.txt").write_text(part, encoding="utf-8-sig")
    with pytest.raises(ValueError, match=r"Join them.*--form text"):
        read_corpus(tmp_path)
    assert read_corpus(tmp_path, form="text").texts == parts
    (tmp_path / "all.txt").write_bytes(b"".join(path.read_bytes() for path in sorted(tmp_path.iterdir())))
    assert read_corpus(tmp_path / "all.txt").texts == [TEXTS[0], "flour", TEXTS[1], "flour"]


def test_a_directory_readme_is_not_a_document(tmp_path):
    (tmp_path / "project").mkdir()
    for name in "README.txt", "a.txt", "project/README.txt":
        (tmp_path / name).write_text("bread")
    corpus = read_corpus(tmp_path)
    assert corpus.ids == ["a.txt", "project/README.txt"]
    assert "README.txt was left out." in corpus.notes


def create_output_directory(directory):
    directory.mkdir(exist_ok=True)
    (directory / "manifest.json").write_text('{"format_version": 1}')
    (directory / "vocabulary.txt").write_text("bread")
    (directory / "report.html").write_text("<p>bread</p>")


def test_a_directory_is_the_same_corpus_after_a_run_in_it(tmp_path):
    (tmp_path / "a.txt").write_text("bread")
    before = read_corpus(tmp_path).summary()
    create_output_directory(tmp_path / "out")
    (tmp_path / ".hidden").mkdir()
    (tmp_path / ".hidden" / "b.txt").write_text("flour")
    assert read_corpus(tmp_path).summary() == before
    create_output_directory(tmp_path)
    assert read_corpus(tmp_path).summary() == before


def test_subdirectories_are_metadata_and_directory_symlinks_are_rejected(tmp_path):
    (tmp_path / "news").mkdir()
    (tmp_path / "news" / "vocabulary.txt").write_text("bread")
    assert read_corpus(tmp_path).metadata["folder"].to_dict() == {"news/vocabulary.txt": "news"}
    (tmp_path / "link").symlink_to(tmp_path / "news")
    with pytest.raises(ValueError, match="link is a symbolic link"):
        read_corpus(tmp_path)


def test_a_directory_in_two_encodings(tmp_path):
    (tmp_path / "new.txt").write_text("café", encoding="utf-8")
    (tmp_path / "old.txt").write_text("café", encoding="cp1252")
    with pytest.raises(ValueError, match=r"old\.txt.*--encoding"):
        read_corpus(tmp_path)
    assert get_bags(read_corpus(tmp_path, encoding="cp1252")) == [{"café": 1}] * 2


COUNTS = [[2, 0, 1], [0, 3, 1]]
WORDS = ["ox", "2020", "hen"]
BAGS = [{"ox": 2, "hen": 1}, {"2020": 3, "hen": 1}]
INDEX_BY_WORD = {"hen": 2, "ox": 0, "2020": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "ox\n2020\nhen\n"),
        ("gensim.txt", "2\n1\t2020\t1\n2\then\t2\n0\tox\t1\n"),
        ("numbered.tsv", "hen\t3\nox\t1\n2020\t2\n"),
        ("frequencies.tsv", "ox\t20\n2020\t30\nhen\t20\n"),
        ("features.tsv", "G1\tox\tGene Expression\nG2\t2020\tGene Expression\nG3\then\tGene Expression\n"),
        ("r.csv", '"","x"\n"1","ox"\n"2","2020"\n"3","hen"\n'),
        ("spaces.txt", "ox 20\n2020 30\nhen 20\n"),
        ("write_table.txt", '"x"\n"1" "ox"\n"2" "2020"\n"3" "hen"\n'),
        ("pandas.csv", "word\nox\n2020\nhen\n"),
        ("words.json", json.dumps(INDEX_BY_WORD)),
    ],
)
def test_a_vocabulary_file_orders_words_by_index(tmp_path, name, content):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content.encode()))
    with gzip.open(tmp_path / "a.mtx.gz", "wb") as file:
        scipy_io.mmwrite(file, sparse.coo_array(COUNTS).T)
    with pytest.raises(ValueError, match="the vocabulary has"):
        read_corpus(tmp_path / "a.mtx.gz", vocabulary=tmp_path / f"{name}.gz")
    assert get_bags(read_corpus(tmp_path / "a.mtx.gz", transpose=True, vocabulary=tmp_path / f"{name}.gz")) == BAGS


@pytest.mark.parametrize(
    ("source", "vocabulary"),
    [
        (sparse.csr_matrix(COUNTS), INDEX_BY_WORD),
        (np.array(COUNTS), {index: word for word, index in INDEX_BY_WORD.items()}),
        (COUNTS, pd.Series(INDEX_BY_WORD)),
        (COUNTS, INDEX_BY_WORD.keys()),
        (COUNTS, dict(zip(WORDS, [1, 3, 2], strict=True)).keys()),
        (COUNTS, np.array(WORDS)),
        ([[(0, 2), (2, 1)], [(1, 3.0), (2, 1.0)]], dict(enumerate([*WORDS, "unused"]))),
        (BAGS, None),
        (map(Counter, BAGS), None),
        (dict(zip("ab", BAGS, strict=True)), None),
        ([list(bag.items()) for bag in BAGS], None),
        (pd.DataFrame(BAGS), None),
        (dict(zip(["speech", "reply"], BAGS, strict=True)), None),
        ([{"id": 70 + index} | dict(zip(WORDS, row, strict=True)) for index, row in enumerate(COUNTS)], None),
        (pd.DataFrame(COUNTS, columns=WORDS).astype(pd.SparseDtype(int, 0)), None),
    ],
)
def test_counts_in_python(source, vocabulary):
    assert get_bags(read_corpus(source, vocabulary=vocabulary)) == BAGS


@pytest.mark.parametrize("dtype", [int, float])
def test_a_sparse_frame_is_never_made_dense(dtype):
    counts = sparse.eye_array(40_000, 200, dtype=dtype)
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.csc_matrix(counts))
    tracemalloc.start()
    corpus = read_corpus(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert corpus.counts.shape == (200, 200)
    assert peak < 40_000 * 200 * 4


def test_counts_in_other_files(tmp_path):
    np.save(tmp_path / "a.npy", COUNTS)
    np.savez(tmp_path / "a.npz", other=[1], counts=COUNTS)
    (tmp_path / "a.dat").write_text("2 0:2 2:1\n2 1:3 2:1\n")
    for path in tmp_path.iterdir():
        corpus = read_corpus(path)
        assert (corpus.counts.toarray().tolist(), corpus.vocabulary) == (COUNTS, ["0", "1", "2"])
    (tmp_path / "a.dat").write_text("3 0:2 2:1\n")
    with pytest.raises(ValueError, match="line 1 is not LDA-C"):
        read_corpus(tmp_path / "a.dat")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.dict", "", "pickle"), ("a.txt", "ox\t1\nhen\ncat\t2\n", "same number of cells"), ("a.csv", "", "has 0 words")],
)
def test_a_vocabulary_file_that_cannot_be_used(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_corpus(COUNTS, vocabulary=tmp_path / name)


def test_a_vocabulary_saved_by_numpy(tmp_path):
    np.save(tmp_path / "a.npy", WORDS)
    assert get_bags(read_corpus(COUNTS, vocabulary=tmp_path / "a.npy")) == BAGS


def test_a_vocabulary_can_start_with_the_word_word(tmp_path):
    (tmp_path / "a.txt").write_text("word\nox\nhen\n")
    assert read_corpus(COUNTS, vocabulary=tmp_path / "a.txt").vocabulary == ["word", "ox", "hen"]
    (tmp_path / "a.txt").write_text("item 1\nitem 2\nitem 3\n")
    assert read_corpus(COUNTS, vocabulary=tmp_path / "a.txt").vocabulary == ["item 1", "item 2", "item 3"]


def test_a_frame_of_true_and_false_is_counts():
    assert get_bags(read_corpus(pd.DataFrame({"ox": [True, False], "hen": [True, True]}))) == [
        {"ox": 1, "hen": 1},
        {"hen": 1},
    ]


TEXTS = ["fresh bread", "cold soup today"]
FRAME = pd.DataFrame({"id": ["a", "b"], "text": TEXTS})
Row = namedtuple("Row", "id text")


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        (FRAME.to_dict("records"), ["a", "b"]),
        ({"count": 2, "results": FRAME.to_dict("records")}, ["a", "b"]),
        ({"a": {"text": TEXTS[0], "by": [{"name": "Lee"}]}, "b": {"text": TEXTS[1], "by": []}}, ["a", "b"]),
        (
            [{"abstract_inverted_index": {word: [index] for index, word in enumerate(text.split())}} for text in TEXTS],
            [0, 1],
        ),
        ({"a": {"text": TEXTS[0], "by": [{"name": "Lee"}]}, "z": {}, "b": {"text": TEXTS[1]}}, ["a", "b"]),
        ([{"abstract": text, "abstract_inverted_index": np.nan} for text in TEXTS], [0, 1]),
        (FRAME.to_dict("list"), ["a", "b"]),
        (FRAME.to_dict(), ["a", "b"]),
        (FRAME.set_index("id").to_dict("index"), ["a", "b"]),
        (FRAME.to_numpy(), ["a", "b"]),
        (FRAME.to_records(index=False), ["a", "b"]),
        (FRAME[["text"]].to_numpy(), [0, 1]),
        (np.array(TEXTS), [0, 1]),
        (zip("ab", TEXTS, strict=True), ["a", "b"]),
        (list(enumerate(TEXTS, 5)), [5, 6]),
        ([Row("a", TEXTS[0]), Row("b", TEXTS[1])], ["a", "b"]),
        (dict(zip("ab", TEXTS, strict=True)), ["a", "b"]),
        ({"a": ["fresh", "bread"], "b": ["cold", "soup", "today"]}, ["a", "b"]),
        (pyarrow.Table.from_pandas(FRAME), ["a", "b"]),
        ({"a": ["fresh", "bread"], "b": iter(["cold", "soup", "today"])}, ["a", "b"]),
        ({"key": ["a", "b"], "said": TEXTS}, ["a", "b"]),
        (FRAME.assign(text=FRAME["text"].str.split()), ["a", "b"]),
    ],
)
def test_texts_in_python(source, ids):
    corpus = read_corpus(source)
    assert (corpus.texts, corpus.ids) == (TEXTS, ids)


@pytest.mark.parametrize("rows", ['"{text}"', '"{index}" "{text}"'])
def test_texts_from_write_table(tmp_path, rows):
    (tmp_path / "a.txt").write_text(
        '"x"\n' + "\n".join(rows.format(index=index, text=text) for index, text in enumerate(TEXTS))
    )
    assert read_corpus(tmp_path / "a.txt").texts == TEXTS


def test_the_first_token_list_can_be_empty():
    assert get_bags(read_corpus([[], ["ox", "hen"], ["ox"]])) == [{"ox": 1, "hen": 1}, {"ox": 1}]


def test_token_lists_of_one_length_are_not_a_table():
    tokens = [["ox", "hen"], ["cat", "ox"]]
    for source in tokens, dict(enumerate(tokens)):
        assert get_bags(read_corpus(source)) == [{"ox": 1, "hen": 1}, {"cat": 1, "ox": 1}]


def test_lists_of_sentences_are_text_and_lists_of_phrases_are_tokens():
    assert read_corpus([["The miller sold the flour.", "It was for the baker."], []]).vocabulary == [
        *("baker", "flour", "miller", "sold")
    ]
    phrases = [["New York", "Cape Town"], ["Cape Town", "Hong Kong"]]
    assert read_corpus(phrases, form="tokens").vocabulary == ["Cape Town", "Hong Kong", "New York"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (COUNTS, {"vocabulary": {"ox": 20, "hen": 30, "cat": 20}}, "not those of columns"),
        (COUNTS, {"vocabulary": set(WORDS)}, "in order"),
        (COUNTS, {"stem": True}, "stem is for text"),
        ([[1, 2, 3], [4, 5]], {}, "differ in length"),
        ([[(0, 0.5)]], {}, "tf-idf"),
        ([[(10**12, 1)]], {}, "memory"),
        ([[(-1, 2)]], {}, "must not be negative"),
        ([[(0, 2), (1,)]], {}, "must hold pairs"),
        (["fresh bread", ["cold", "soup"]], {}, "in one form"),
        ([["fresh", 1], ["cold"]], {}, "one holds 1"),
        ([b"fresh bread"], {}, "not bytes"),
        ([SimpleNamespace(text="fresh bread")], {}, "not SimpleNamespace"),
        ({"text": TEXTS, "meta": {"sources": [{"name": "a wire of news"}]}}, {}, "not dict"),
        ({"status": {"ok": 1}, "response": {"docs": FRAME.to_dict("records")}}, {}, "nested in the field 'docs'"),
        ([{"data": FRAME.to_dict("records"), "meta": {"next_token": "x"}}] * 2, {}, "nested in the field 'data'"),
        ([__file__], {}, "names of files"),
        ([], {}, "no documents"),
        (7, {}, "cannot read a corpus from int"),
        (TEXTS, {"form": "wide"}, "form must be"),
        (TEXTS, {"extra_stop_words": [1]}, "list of strings"),
        (FRAME, {"form": "lines"}, "a table's form is"),
        (FRAME, {"text_column": "body"}, "no column is named 'body'"),
    ],
)
def test_bad_input_names_its_cause(source, options, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(source, **options)


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "json", "mtx", "npz", "rds", "ldac", "bib", "pdf"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("@not{what, it = {says")
    with pytest.raises(ValueError, match=r"not a readable|not valid|not LDA-C|damaged|cannot read"):
        read_corpus(tmp_path / f"a.{suffix}")


def test_the_summary_escapes_control_characters():
    control_sequence = "\x1b]0;x\x07\u202e\r"
    corpus = read_corpus(
        pd.DataFrame({"id": [control_sequence + "a", control_sequence], control_sequence: [[control_sequence], []]}),
        text_column=control_sequence,
    )
    assert all(line.isprintable() for line in corpus.summary())
    assert corpus.summary()[-1] == r"Commonest words: \x1b]0;x\x07\u202e\r (1)"
