"""Stop lists, language detection and the stop-word options. All of the text is model-written."""

# ruff: noqa: RUF001

from collections import Counter

import pytest

from ldarepro import read_corpus
from ldarepro.corpus.text.languages import LANGUAGES, load_stop_list
from ldarepro.corpus.text.tokenize import fold_case, normalize_token, tokenize_text

FUNCTION_WORDS = {
    "en": "the of and to a in is that it for was on with",
    "es": "de la que el en y a los se del las un por con no una aunque",
    "fr": "de la le et les des en un du une que est pour qui dans",
    "de": "der die und in den von zu das mit sich des auf für ist nicht z.B.",
    "pt": "de a o que e do da em um para é com não uma os mim",
    "zh": "的 了 是 在 和 我 有 也 不 这 都是 我的 不会",
    "hi": "के है में की और से का को नहीं पर यह नही",
    "ar": "في من على أن إلى عن مع هذا التي لا ما كنت",
    "bn": "এবং ও না এই করে থেকে যে তার জন্য আমি হিসেবে",
    "ru": "и в не на что я с он как это по но тебе который",
    "id": "yang dan di ini itu dengan untuk tidak dari dalam akan kau",
    "ur": "کے میں کی ہے اور سے کا کو نے یہ پر کیلئے",
    "ja": "の に は を た が で て と し です ます って した",
    "mr": "आणि आहे या हे व ते की नाही मी पण तुमच्या",
    "vi": "và của là có không được trong cho các một những còn",
    "te": "మరియు ఈ ఒక కూడా అని ఆ నుండి కోసం అంటే",
    "tr": "ve bir bu da de için ile çok ama daha gibi sana",
    "it": "di e il la che in a per un è del non con una",
    "ha": "da a ya na ta ba cikin kuma wannan za sun kamar",
    "pa": "ਦੇ ਹੈ ਦੀ ਨੂੰ ਵਿੱਚ ਅਤੇ ਦਾ ਨੇ ਤੋਂ ਨਾਲ ਹੋਰ",
    "sw": "na ya wa kwa katika ni za la kuwa kwamba kuhusu",
    "tl": "ang ng sa na mga at ay ko hindi ako kasi mas",
    "ta": "ஒரு மற்றும் இந்த என்று இது அந்த நான் மூலம்",
    "fa": "و در به از که این را با است برای رو یه",
    "ko": "이 그 수 및 등 그리고 그러나 있다 것 다른",
    "th": "ที่ และ ใน ของ การ เป็น มี ไม่ ได้ จะ ไม่มี",
    "gu": "છે અને આ કે પણ માટે એક તે પર નથી મને",
    "pl": "w i się na nie z do to że jest jak ale ktoś",
    "uk": "і в на не що з у до це як та але то щодо",
    "nl": "de van het een en in is dat op te niet zijn mee",
    "ro": "de și în a la cu că nu pe o este să si despre unui",
    "el": "και το να η του της την με που για δεν τη",
    "cs": "a se na v je že to s z do o ale jsem jako který",
    "hu": "a az és hogy nem is egy meg van de csak neked",
    "sv": "och i att det som en på är av för med inte finns",
    "he": "של את על לא זה עם הוא גם כי אני הזה שלא",
    "ca": "de la i el que a en per un les amb és se jo",
    "bg": "на и в да се за е от не че с са нещо",
    "ku": "و لە بە بۆ کە ئەو ئەم لەگەڵ هەموو",
    "hr": "i je u se na da za su od ne koji što ovo više",
    "da": "og i at det er en til på af ikke jeg nogen bare",
    "fi": "ja on ei että se oli mutta kun myös ovat sitten kuten",
    "no": "og i det er på som en til å av ikke jeg noen litt",
    "sk": "a sa na v je že to s z do o ale som ako ktorý",
    "hy": "և է որ են էր այս համար հետ մասին եւ",
    "lt": "ir kad yra į su iš o bet tai kaip ne pagal",
    "sl": "je in v na se da za so ki pa z tudi kar kjer",
    "gl": "de a o e que en do da un unha non é cal",
    "lv": "un ir ar no par ka uz arī kas bet es man ko",
    "eu": "eta da ez du bat ere dira zen baina dut",
    "ga": "an agus a na ar is i go le sé tá bhfuil",
    "la": "et in est non ad ut cum quod qui sed autem sicut",
}


@pytest.mark.parametrize("code", LANGUAGES)
def test_frequent_function_words_identify_a_language_and_are_removed(code):
    corpus = read_corpus([FUNCTION_WORDS[code] + " zebra"])
    assert (corpus.cleaning.languages, corpus.vocabulary) == ((code,), ["zebra"])


def test_unaccented_stop_words_are_removed():
    assert read_corpus(["Voce nao tem tempo e ja tambem uma casa"]).vocabulary == ["casa", "tempo"]


# A slash separates sentences, and an asterisk marks each content word. All other words are stop words.
SENTENCES = {
    "en": "The *state of the *world is in our *hands / They have no *time for *work / *People were at *home all *year",
    "zh": "我们 的 *政府 在 *城市 里 / 他们 也 有 *工作 和 *时间 / 这 是 一个 *国家 的 *问题",
    "hi": "*सरकार ने *घर के लिए *काम किया है / यह *देश और उसके *लोग हैं / *समय पर *पानी नहीं था",
    "es": "El *estado de la *economía es un *problema / No hay *trabajo para la *gente que *vive aquí / Y el *tiempo",
    "ar": "*الحكومة في *المدينة مع *الناس / هذا هو *العمل الذي كان على *الدولة / لم يكن *الوقت من *اليوم",
    "fr": "L'*état de la *France / Il n'y a pas de *travail pour les *gens / Nous avons du *temps cette *année",
    "bn": "*সরকার এবং *মানুষ এই *কাজ করে / আমি সেই *দিন *বাড়ি থেকে / তার জন্য *সময় ছিল না",
    "pt": "O *estado do *país é um *problema / Não há *trabalho para as *pessoas / Ela também tem *tempo e uma *casa",
    "ru": "*Человек и его *жизнь в этом *городе / У нас не было *времени на *работу / Это *дело для всех, кто *знает",
    "id": "*Pemerintah dan *orang di *kota ini / Mereka tidak ada *waktu untuk *kerja / *Rumah yang akan *dijual itu",
    "ur": "*حکومت نے *لوگوں کے لیے *کام کیا ہے / یہ *ملک اور اس کا *شہر ہے / *وقت پر *پانی نہیں تھا",
    "de": "Wir haben noch *Zeit für die *Arbeit / Der *Staat hat so viele *Menschen / Es *geht um das *Jahr, dass sie",
    "ja": "*政府 は *仕事 を し て いる / これ が *時間 の *問題 です / *会社 に も *人 が い ます",
    "mr": "*सरकार आणि *लोक हे *काम करत आहेत / त्यांनी *माहिती साठी *वेळ / या *शहरात *पाणी नाही",
    "vi": "*Nước của chúng tôi là một *nhà / Họ không có *tiền để *học / Những *người này đã ở trong *trường",
    "te": "*ప్రభుత్వం మరియు *ప్రజలు ఈ *పని కోసం / ఇది ఒక *దేశం కాదు / వారి *సమయం చాలా ఉంది",
    "tr": "*Devlet ve *insanlar için bu bir *sorun / *İş çok ama *zaman daha az / Şu *ev de onun değil",
    "it": "Il *lavoro della *gente è un *problema / Lo *stato non ha più *tempo per la *casa / Sono anche gli *anni",
    "ha": "*Gwamnati da *mutane suna cikin *gari / Wannan *aiki ne amma babu *lokaci / Sun *zo daga *gida",
    "pa": "*ਸਰਕਾਰ ਨੇ *ਲੋਕਾਂ ਲਈ *ਕੰਮ ਕੀਤਾ ਹੈ / ਇਹ *ਦੇਸ਼ ਅਤੇ ਉਸ ਦਾ *ਘਰ / *ਪਾਣੀ ਨਹੀਂ ਸੀ",
    "sw": "*Serikali na *watu wa *mji huu / Hii ni *kazi ya *nchi lakini / Wao pia kwa *muda katika *nyumba",
    "tl": "Ang *pamahalaan at ang mga *tao sa *bayan / Hindi ito ang *panahon ng *trabaho / May *bahay na sila",
    "ta": "*அரசு மற்றும் *மக்கள் இந்த *வேலை / இது ஒரு *இடம் இல்லை / அவர்கள் *நேரம் மிகவும் உள்ளது",
    "fa": "*دولت و *مردم در این *شهر هستند / او برای *کار به *خانه / ما *زمان را از آنها که بود",
    "ko": "*정부 및 *국민 그리고 그 *나라 / 우리는 *시간 때문에 *일 할 수 있다 / 그러나 이 *사람 또한",
    "pl": "*Praca i *życie w tym *kraju / Nie ma *czasu dla *ludzi, którzy są / To jest *sposób na *rok",
    "uk": "*Людина та її *життя у цьому *місті / Ми не *маємо *часу для *роботи / Це *справа, яка є від них",
    "nl": "Het *werk van de *mensen is een *probleem / Wij hebben geen *tijd voor dat *huis / Zij zijn er ook niet",
    "el": "Η *δουλειά και ο *χρόνος είναι για τους *ανθρώπους / Δεν έχει *σπίτι στην *πόλη / Το *κράτος θα ήταν",
    "cs": "*Práce a *život jsou v této *zemi / Není to *čas pro *lidi, kteří byli / Jsem také *strana, která se",
    "sk": "*Práca a *život sú v tejto *krajine / Nie je to *čas pre *ľudí, ktorí boli / Som aj *strana, ktorá sa",
    "lt": "*Darbas ir *gyvenimas yra šio *miesto / Jų *laikas buvo į *namus / Aš dėl *žmonių, kad būtų",
}


def get_term_frequencies(corpus):
    return dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0).tolist(), strict=True))


def get_content_words(*codes):
    segments = " ".join(SENTENCES[code] for code in codes).split("*")[1:]
    return Counter(normalize_token(segment.split()[0].strip(","), turkish="tr" in codes) for segment in segments)


def get_sentences(*codes):
    return [sentence for code in codes for sentence in SENTENCES[code].replace("*", "").split("/")]


@pytest.mark.parametrize("code", SENTENCES)
def test_stop_words_are_removed_and_content_words_are_kept(code):
    corpus = read_corpus(get_sentences(code))
    assert corpus.cleaning.languages == (code,)
    assert {fold_case(word): count for word, count in get_term_frequencies(corpus).items()} == {
        fold_case(tokenize_text(word)[0]): count for word, count in get_content_words(code).items()
    }


@pytest.mark.parametrize("codes", [("en", "es"), ("fr", "de"), ("es", "pt"), ("ru", "uk"), ("hi", "en"), ("tr", "en")])
def test_both_stop_lists_apply_to_a_bilingual_corpus(codes):
    primary, secondary = map(get_sentences, codes)
    for texts in primary * 10 + secondary, [" ".join(primary + secondary)]:
        corpus = read_corpus(texts)
        assert set(codes) <= set(corpus.cleaning.languages)
        assert set(corpus.vocabulary) == set(get_content_words(*codes))


def test_a_secondary_stop_word_is_kept_as_a_primary_content_word():
    texts = ["The war was in all of the papers"] * 20 + get_sentences("de")
    assert get_term_frequencies(read_corpus(texts))["war"] == 20
    assert get_term_frequencies(read_corpus(["A man came with his ox"] * 20 + get_sentences("de")))["man"] == 20


def test_chance_matches_do_not_detect_a_language():
    corpus = read_corpus(["war soldiers die", "war tanks", "soldiers die young", "vitamin a", "plan b"])
    assert get_term_frequencies(corpus)["war"] == 2


@pytest.mark.parametrize("code", LANGUAGES)
def test_each_stop_list_is_detected_as_its_language(code):
    corpus = read_corpus([" ".join(sorted(load_stop_list(code))) + " zebra" * 99], min_docs=1)
    assert (corpus.cleaning.languages, corpus.vocabulary) == ((code,), ["zebra"])


def test_stop_words_accept_languages_files_and_lists(tmp_path):
    texts = ["The miller said que o moinho"]
    (tmp_path / "custom.txt").write_text("Said\nmoinho\n")
    assert read_corpus(texts, stop_words="pt-BR").vocabulary == ["miller", "moinho", "said", "the"]
    assert read_corpus(texts, stop_words="English,pt").vocabulary == ["miller", "moinho", "said"]
    assert read_corpus(texts, stop_words=tmp_path / "custom.txt").vocabulary == ["miller", "o", "que", "the"]
    for extra_stop_words in str(tmp_path / "custom.txt"), "said,moinho", ["SAID", "moinho"]:
        assert read_corpus(texts, extra_stop_words=extra_stop_words).vocabulary == ["miller", "o", "que"]
    with pytest.raises(FileNotFoundError):
        read_corpus(texts, extra_stop_words="missing.txt")
    assert read_corpus([["The", "New York", "ox"]], stop_words="en", extra_stop_words=["new york"]).vocabulary == ["ox"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stop_words": "en,xx"}, "^stop_words must be .* not 'en,xx'"),
        ({"stop_words": 7}, "^stop_words must be .* 7$"),
        ({"extra_stop_words": ["ox", None]}, "^extra_stop_words must be .* None$"),
    ],
)
def test_an_invalid_option_is_reported_with_its_value(options, message):
    with pytest.raises(ValueError, match=message):
        read_corpus(["The ox"], **options)
