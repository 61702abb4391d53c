"""`metadata`: a separate table is matched by id or by position, or refused."""

import numpy as np
import pandas as pd
import pytest
import rdata

from ldarepro import read_corpus

TEXTS = {"a": "Wheat and oats", "b": "", "c": "Barley and rye"}
TABLE = pd.DataFrame({"id": ["c", "a", "b"], "zip": ["03", "01", "02"], "year": [2003, 2001, 2002]})
EXPECTED = {"zip": ["01", "03"], "year": [2001, 2003]}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
def test_a_file_is_matched_by_id_and_keeps_its_values(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    if suffix == "parquet":
        TABLE.to_parquet(path)
    elif suffix == "jsonl":
        TABLE.to_json(path, orient="records", lines=True)
    else:
        TABLE.to_csv(path, sep="," if suffix == "csv" else "\t", index=False)
    assert read_corpus(TEXTS, metadata=path).metadata.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    "table", [TABLE.set_index("id"), TABLE.set_index("id").rename_axis(None), TABLE.rename(columns={"id": "speech"})]
)
def test_ids_can_be_an_index_or_any_column(table):
    assert read_corpus(TEXTS, metadata=table).metadata.to_dict("list") == EXPECTED


@pytest.mark.parametrize("pattern", ["{}", "{}.txt", "speeches\\{}.txt"])
def test_files_are_matched_by_name(tmp_path, pattern):
    for name, text in TEXTS.items():
        (tmp_path / f"{name}.txt").write_text(text)
    corpus = read_corpus(tmp_path, metadata=TABLE.assign(id=TABLE["id"].map(pattern.format)))
    assert corpus.metadata.to_dict("list") == EXPECTED


@pytest.mark.parametrize("source", [np.array([[1, 2], [0, 0], [3, 0]]), [["ox", "hen"], [], ["ox"]], TEXTS])
def test_rows_are_matched_by_position_if_one_side_has_no_ids(source):
    corpus = read_corpus(source, metadata=pd.DataFrame({"year": [2001, 2002, 2003]}))
    assert corpus.metadata["year"].tolist() == [2001, 2003]


def test_metadata_is_attached_before_chunking():
    assert read_corpus(TEXTS, metadata=TABLE, chunk_size=1).metadata["year"].tolist() == [2001, 2001, 2003, 2003]


def test_numeric_ids_match_across_types():
    table = pd.DataFrame({"rank": [1, 2], "id": [2.0, 1.0]})
    assert read_corpus({"1": "Wheat", "2": "Oats"}, metadata=table).metadata["rank"].tolist() == [2, 1]
    table = pd.DataFrame({"party": ["y", "x"], "speech": [102, 101]})
    assert read_corpus({101: "Wheat", 102: "Oats"}, metadata=table).metadata["party"].tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("source", "table", "message"),
    [
        (TEXTS, TABLE.assign(id=list("xyz")), "no row for 3 ids, such as 'a'"),
        (TEXTS, TABLE.assign(id=list("caa")), "no row for 1 id, such as 'b'; several rows for 1 id, such as 'a'"),
        (TEXTS, pd.DataFrame({"speech": list("abcd")}), "no document for 1 id, such as 'd'"),
        (TEXTS, pd.DataFrame({"year": [1, 2]}), "has 2 rows, but the input has 3 documents"),
        ({0: "Wheat", 1: "Oats", 2: "Rye"}, TABLE, "do not match"),
        (["Wheat", "Oats"], pd.DataFrame({"year": [5, 6]}, index=[1, 0]), "by position or by its index"),
        (["Wheat", "Oats"], pd.DataFrame({"id": [1, 0], "year": [5, 6]}), "by position or by its column 'id'"),
        ({1: "Wheat", 2: "Oats"}, pd.DataFrame({"year": [5, 6], "speech": [2, 1]}), "or by its column 'speech'"),
        ({"10.txt": "Wheat", "2.txt": "Oats"}, pd.DataFrame({"year": [5, 6]}), "10 precedes 2"),
        ({"text": ["Wheat", "Oats"], "year": [5, 5]}, pd.DataFrame({"year": [5, 6]}), "both have a column 'year'"),
        (TEXTS, [1, 2, 3], "must be a DataFrame or the path of a table"),
    ],
)
def test_a_mismatch_is_refused(source, table, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(source, metadata=table)


@pytest.mark.parametrize("is_list", [False, True])
def test_an_stm_bundle_is_read_with_its_metadata(tmp_path, is_list):
    bundle = {
        "documents": [np.array([[1, 2], [3, 4]]), np.array([[2], [5]])],
        "vocab": np.array(["hen", "ox"]),
        "meta": pd.DataFrame({"day": [7.0, 9.0]}),
    }
    path = tmp_path / "bundle.RData"
    rdata.write_rda(path, {"out": bundle} if is_list else {f"blog.{name}": value for name, value in bundle.items()})
    corpus = read_corpus(path)
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (["hen", "ox"], [[3, 4], [0, 5]])
    assert corpus.metadata.to_dict("list") == {"day": [7, 9]}
    rdata.write_rda(path, bundle | {"meta": pd.DataFrame({"day": [7.0]})})
    with pytest.raises(ValueError, match="1 row for 2 documents"):
        read_corpus(path)
