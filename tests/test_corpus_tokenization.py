"""Word boundaries: hyphens, initials, quoted-printable and unspaced scripts. All of the text is model-written."""

# ruff: noqa: RUF001

import json
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldarepro import read_corpus
from ldarepro.corpus.text.cleaning import Cleaning
from ldarepro.corpus.text.pipeline import tokenize_corpus


def get_sequences(texts):
    tokens = tokenize_corpus(texts)
    assert set(tokens.counts.data) <= {1}
    offsets = tokens.counts.indptr
    words = [tokens.words[index] for index in tokens.counts.indices]
    return [" ".join(words[offsets[row] : offsets[row + 1]]) for row in range(len(texts))]


def count_terms(cleaning, text, vocabulary):
    row = cleaning.count([text], vocabulary).toarray()[0]
    return {word: count for word, count in zip(vocabulary, row.tolist(), strict=True) if count}


def assert_rows_are_reproduced(corpus):
    cleaning = Cleaning.from_json(corpus.cleaning.to_json())
    for text, expected in zip(corpus.texts, corpus.counts.toarray().tolist(), strict=True):
        assert cleaning.count([text], corpus.vocabulary).toarray().tolist() == [expected]


def test_tokens_are_in_text_order():
    texts = ["ox, hen/cow 12 Ox ox", "", "3 4", "cow hen/cow ox"]
    assert get_sequences(texts) == ["ox hen cow Ox ox", "", "", "cow hen cow ox"]
    assert get_sequences([]) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IL-6 and IL-10, il-6/IL-1β", "IL-6 and IL-10 il-6 IL-1β"),
        ("COVID-19-related anti-IL-6 F-16s GPT-4. GPT-3.5", "COVID-19 related anti IL-6 F-16s GPT-4 GPT-3.5"),
        ("IL\u20106 IL\u20116 IL\u20136 ＩＬ－６ IL-\n6 Ту-154", "IL-6 IL-6 IL-6 IL-6 IL-6 Ту-154"),
        ("5-HT 5-HT2A 10-K 10-year 10-YEAR 2-IN-1", "5-HT 5-HT2A 10-K year YEAR IN"),
        ("mid-1990s mid-90s pre-9/11 May-2020 page 3-4", "mid 1990s mid 90s pre May page"),
        ("9am-5pm 19th-20th 18-to-24 12-Jan-20 25-year-old ox - 6", "9am 5pm 19th 20th to Jan year old ox"),
        ("ox:\n- hen -\ncow", "ox hen cow"),
    ],
)
def test_a_number_is_kept_only_in_a_name(text, expected):
    assert get_sequences([text]) == [expected]


def test_a_numbered_term_can_be_a_stop_word():
    corpus = read_corpus(["COVID\u201119's toll, Covid-19, 5-HT and IL-6 or IL-10"], extra_stop_words="covid-19,5-ht")
    assert corpus.vocabulary == ["il-10", "il-6", "toll"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("U. S. army, U.\xa0S. A. and u. s. navy", "U.S. army U.S.A. and u.s. navy"),
        ("We chose plan B. A week passed. So did I. I left.", "We chose plan B A week passed So did I I left"),
        ("in the U.S. J. Smith ran 5 m. K. Lee won", "in the U.S. J Smith ran m K Lee won"),
        ("at 5 °C. E. coli grew", "at C E coli grew"),
    ],
)
def test_spaced_initials_are_joined_within_a_sentence(text, expected):
    assert get_sequences([text]) == [expected]


@pytest.mark.parametrize(
    ("text", "other_text", "expected"),
    [
        ("well-\nknown", "a well-known ox", "well known"),
        ("(Well-\r\n  known)", "known to do well", "Well known"),
        ("well\x02known", "known to do well", "well known"),
        ("well-\nknown", "well-known, well-known, wellknown", "well known"),
        ("state-of-the-\nart", "the art", "state of the art"),
        ("har-\nbour", "ox", "harbour"),
        ("car-\npet", "a car, a pet and a carpet", "carpet"),
        ("in-\nter-\nnal", "in", "internal"),
        ("govern- ment pre- war", "the government", "government pre war"),
    ],
)
def test_hyphenation_is_resolved_by_corpus_frequency(text, other_text, expected):
    assert get_sequences([text, other_text])[0] == expected


def test_hyphenation_decisions_are_saved_with_the_cleaning():
    # Pruning removes the evidence: "carpet" for one decision, and "tempered" for the other.
    texts = ["car pet ill ox", "car pet ill ox carpet car-\npet", "ox ill-\ntempered tempered"]
    corpus = read_corpus(texts, min_docs=2)
    assert corpus.vocabulary == ["car", "ill", "ox", "pet"]
    assert corpus.counts.toarray().tolist() == [[1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]]
    assert_rows_are_reproduced(corpus)


def test_new_hyphenation_is_resolved_by_the_vocabulary():
    corpus = read_corpus(["The harbour is well known"])
    counts = count_terms(corpus.cleaning, "well-\nknown har-\nbour", corpus.vocabulary)
    assert counts == {"harbour": 1, "known": 1, "well": 1}


FRAGMENTS = ["car", "pet", "Car", "the", "-\n", "- ", "-", " ", " ", "6", "=\n", "人工", "智能", "的", "U. S."]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join), max_size=6))
def test_each_document_alone_is_counted_as_in_training(texts):
    assert_rows_are_reproduced(read_corpus([*texts, "zebra"], stop_words="en", max_words=5))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the gov=\nernment=20to act", "the government to act"),
        ("gov=\r\nernment", "government"),
        ("it=E2=80=99s a caf=C3=\n=A9", "it's a café"),
        ("f=FCr caf=E9", "für café"),
        ("ox=20and=20hen", "ox and hen"),
        ("x=20 width=20px color=FF mode=3D n=92", "x width 20px color FF mode 3D n"),
        ("see https://example.org/?q=ox=20hen=20cow&id=\nnext", "see next"),
        ("total=\nsum(x)\nsize =\nwidth\nTitle\n=====\nox", "total sum x size width Title ox"),
    ],
)
def test_quoted_printable_is_distinguished_from_code(text, expected):
    assert get_sequences([text]) == [expected]


@pytest.mark.parametrize(
    "text",
    ["The Committee’s <a href='x'>résumé</a> says x=20. " * 9, "Правительство решило " * 9, "HARBOUR DUES " * 20],
)
def test_quoted_printable_round_trips(text):
    assert get_sequences([quopri.encodestring(text.encode()).decode()]) == get_sequences([text])


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("我们的政府在城市里，他们也有工作和时间。这是我的问题", "zh", "政府 城市 工作 时间 问题"),
        ("這是我們的問題，他們還是沒有時間", "zh", "問題 時間"),
        ("政府は仕事をしていました。会社にも時間がありませんでした", "ja", "政府 仕事 会社 時間"),
        ("รัฐบาลและประชาชนไม่มีเวลาที่จะไปโรงเรียน", "th", "รัฐบาล ประชาชน เวลา โรงเรียน"),
    ],
)
def test_unspaced_text_is_segmented_before_stop_word_removal(text, language, expected):
    corpus = read_corpus([text])
    assert (corpus.cleaning.languages, corpus.vocabulary) == ((language,), sorted(expected.split()))


def test_segmentation_keeps_other_scripts_and_removes_addresses():
    texts = ["iPhone手机和COVID-19疫苗", "回复@张三丰:网站http://t.cn/a1政府的问题", "ພາສາລາວ"]
    assert get_sequences(texts) == ["iPhone 手机 和 COVID-19 疫苗", "回复 网站 政府 的 问题", "ພາສາ ລາວ"]


def test_a_minority_of_chinese_documents_is_segmented():
    corpus = read_corpus(["The ox and the hen"] * 100 + ["厨房的豆腐，餐厅的蔬菜", "餐厅的豆腐的蔬菜的厨房"])
    assert corpus.vocabulary == sorted(["hen", "ox", "厨房", "豆腐", "餐厅", "蔬菜"])
    assert not corpus.dropped


def test_presegmented_text_is_not_segmented_again():
    texts = [
        "人工智能 改变 了 互联网",
        "北京大学 的 学生 穿 T恤",
        "我们 研究 互联网",
        "人工智能",
        "政府的问题是城市的工作",
    ]
    assert get_sequences(texts) == [*texts[:4], "政府 的 问题 是 城市 的 工作"]
    assert_rows_are_reproduced(read_corpus(texts))


def test_spaces_between_clauses_are_not_detected_as_segmentation():
    assert get_sequences(["政府的问题 城市的工作和时间", "服务态度"]) == [
        "政府 的 问题 城市 的 工作 和 时间",
        "服务 态度",
    ]


def test_a_cleaning_of_format_1_still_matches_its_vocabulary():
    saved = {"format": 1, "languages": ["zh"], "stop_words": ["的"], "stem": False, "as_given": False}
    cleaning = Cleaning.from_json(json.dumps(saved))
    vocabulary = ["covid", "人工智能", "互联网"]
    assert count_terms(cleaning, "COVID-19 人工智能 的 互联网", vocabulary) == dict.fromkeys(vocabulary, 1)
    assert Cleaning.from_json(cleaning.to_json()) == cleaning


def test_text_matches_a_pretokenized_vocabulary():
    corpus = read_corpus([["covid", "IL-6", "人工智能"]])
    counts = count_terms(corpus.cleaning, "COVID-19 IL-6 人工智能", corpus.vocabulary)
    assert counts == dict.fromkeys(corpus.vocabulary, 1)
