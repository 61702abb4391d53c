"""Normalization of text and tokens: markup, escapes, case and stems. All of the text is model-written."""

# ruff: noqa: RUF001

from collections import Counter

import pytest

from ldarepro import read_corpus


def get_term_frequencies(corpus):
    return dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0).tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @some_one: ox &amp; hen https://t.co/aB3 pic.twitter.com/x1 #cow", "ox hen cow"),
        ("ox (www.example.org/a?b=c), a.b+c@example.co.uk, example.com. u/someone doi:10.1000/ab.c hen", "ox hen"),
        ("[ox](http://example.org/a_b) **hen** _cow_", "ox hen cow"),
        ('<div class="a b"><p>ox</p><p>hen&nbsp;<a href="x.html">cow</a><br/><b>p</b>ig</p></div>', "ox hen cow pig"),
        ("<!DOCTYPE html><style>p {top: 0}</style><script>if (a<b) go()</script><!-- note -->ox", "ox"),
        ("&lt;p&gt;caf&eacute;&lt;/p&gt; &amp;amp; ox&#39;s hen&notes", "café ox hen notes"),
        ("if x<y then ox, and y>z", "if x y then ox and y z"),
        ("ox_x000D_\nhen caf<U+00E9>", "ox hen café"),
        ("har-\nbour or\xad\nchard ﬁsh con\xadductor Ｏｘ", "harbour orchard fish conductor ox"),
        ("well-\nknown, well-known Anglo-\nSaxon", "well known well known anglo saxon"),
        ("U.S. U.S U.S.-led Ph.D. R&D AT&T C++ C# ox.Hen", "u.s. u.s. u.s. led ph.d. r&d at&t c++ c# ox hen"),
        ('С.Ш.А. Ε.Ε. बी.जे.पी. צה"ל', 'с.ш.а. ε.ε. बी.जे.पी. צה"ל'),
        ("the US and WHO; HELP US NOW; RT-PCR", "the u.s. and w.h.o. help us now rt pcr"),
        ("l’État jusqu'à O'Brien col·legi new_york h1n1 3.5 Acme™ ❤️", "état à o'brien col·legi new_york h1n1 acme"),
        ("الْمَدْرَسَةِ المـــدرسة שָׁלוֹם доро́га", "المدرسة المدرسة שלום дорога"),
        ("Straße STRASSE Straße κόσμος ΚΟΣΜΟΣ κόσμος ёж ёж еж", "straße " * 3 + "κόσμος " * 3 + "ёж " * 3),
        ('[quote="ann"]ox[/quote] [url=http://example.org/a]hen[/url] ![gif](giphy|a1) [cow]', "ox hen cow"),
        ("ox (cid:12) hen&nbsp cow_x000d_pig", "ox hen cow pig"),
        (r"$\frac{n}{2}$ \emph{ox} $k$ {\it hen} \citep{lee2020} Schr{\"o}dinger G\"odel", "ox hen schrödinger gödel"),
        (r"$5 for ox_1 and $6, $OX and $HEN, \$7 a\cow \$8", "for ox_1 and ox and hen a cow"),
        (r"ox\n\nHen\ncow caf\u00e9 \ud83d\ude00", "ox hen cow café"),
        (r"one\nation, l\'ami said \"ox\"", "one nation l ami said ox"),
        (r"b'ox\xe2\x80\x99s caf\xc3\xa9 \xf0\x9f\x98\x80'", "ox café"),
        ("\x1b[1;31mox\x1b[0m hen", "ox hen"),
        ("cafÃ© oxâ€™s", "café ox"),
        ("NÃO CÂMARA √2", "não câmara"),
        ("oxpic.twitter.com/x1 a.o'b@example.ie hen https:/… htt… cow…", "ox hen cow"),
        ("har\x02bour or¬\nchard beneﬁ ts staﬀ room wheat¹² km²", "harbour orchard benefits staff room wheat km2"),
        ("har- bour harbour pre- war micro-\nand", "harbour harbour pre war micro and"),
        (r"10$^{3}$-fold gain, 20\% better in cm$^{2}$ $>$90\% of oxen 10$^8$", "fold gain better in cm of oxen"),
        ("$20 for adults @city_hall (US$) $OX @a_b makes money$$", "for adults u.s. ox makes money"),
        ("“ATÉ AMANHÃ” MAÇÃ\xa0verde", "até amanhã maçã verde"),
        (r"build\x64\Release ox¬hen", "build x64 release ox hen"),
        ("land- en landen ﬁne Suﬁ poetry", "land en landen fine sufi poetry"),
        ("EE.UU. t.ex. m.in. go.to ox", "ee.uu. t.ex. m.in. go to ox"),
    ],
)
def test_markup_and_escapes_are_normalized(text, expected):
    assert get_term_frequencies(read_corpus([text], stop_words="none")) == Counter(expected.split())


def test_capital_i_is_lowercased_by_language():
    turkish = "İklim ve iklim için bu Işık ile ışık da Ankara'da ve Ankara'nın"
    assert get_term_frequencies(read_corpus([turkish])) == {"iklim": 2, "ışık": 2, "ankara": 2}
    assert get_term_frequencies(read_corpus(["In the Island of İzmir"])) == {"island": 1, "izmir": 1}


def test_capital_i_follows_the_primary_language_in_a_mixed_corpus():
    assert get_term_frequencies(read_corpus(["India and Işık, india and ışık"], stop_words="en,tr")) == {
        "india": 2,
        "ışık": 2,
    }
    corpus = read_corpus(["Instagram ve instagram, instagram KIR kır kir"], stop_words="tr")
    assert get_term_frequencies(corpus) == {"instagram": 3, "kır": 2, "kir": 1}


def test_a_stem_is_displayed_as_its_most_frequent_form():
    assert get_term_frequencies(read_corpus(["The studies of a study, and studies of ponies"], stem=True)) == {
        "studies": 3,
        "ponies": 1,
    }
    assert get_term_frequencies(read_corpus(["Die Häuser und das Haus in dem Haus"], stem=True)) == {"haus": 3}
    with pytest.raises(ValueError, match="no stemmer for Korean"):
        read_corpus(
            ["정부 및 국민 그리고 그 나라", "우리는 시간 때문에 일 할 수 있다", "그러나 이 사람 또한"], stem=True
        )
