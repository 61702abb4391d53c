"""Split pretokens (the whitespace-delimited substrings of a text) into tokens, and normalize tokens.

Each function runs once per distinct string, so its cost grows with the vocabulary and not with the corpus.
"""

import unicodedata

import regex

WEB_ADDRESS = regex.compile(
    r"""(?:https?://|ftp://|mailto:|\bwww\.|\bdoi:|\b10\.\d{4,9}/).*
      | \bht(?:t(?:ps?)?)?:?/?\.\.\.                                    # a truncated URL
      | (?<![\w.+'-]) [\w.+'-]++ (?<=\w)@[\w-]++\.[\w.-]++              # e-mail
      | (?<![\w.-]) [\w.-]++ (?<=\w\.[a-z]{2,4})/.*                     # a URL with a path and no scheme
      | (?<![\w.-]) [\w.-]++ (?<=\w\.(?:com|org|edu|gov|co\.uk)\.?)     # a bare domain
      | (?<!\w) (?:@|/?u/) \w[\w@.-]*+                                  # a handle
      | (?:quot|nbsp);                                                  # an entity without its ampersand""",
    regex.IGNORECASE | regex.VERBOSE,
)
WEB_ADDRESS_TRIGGERS = frozenset(".:/@;")
IGNORED_CHARACTER = regex.compile(r"[\p{Default_Ignorable_Code_Point}--[\u200b-\u200d]]|[™℠№]", regex.VERSION1)
FOOTNOTE_MARKER = regex.compile(r"(?<=\p{L}{3})[⁰¹²³⁴-⁹]++")  # "km²" has none
UNICODE_APOSTROPHE = regex.compile(r"[\u2019\u02bc\xb4]")
COMBINING_MARK_RUN = regex.compile(r"\p{M}{30,}")  # No language needs so many, and NFKC takes quadratic time on them.
WORD_CHARACTER = r"[\p{L}\p{M}\p{Nd}]"
INITIAL_PATTERN = rf"(?: \p{{Lu}}\p{{Ll}}? | (?:\p{{Lo}}\p{{M}}*+){{1,2}} | \p{{L}} ) (?!{WORD_CHARACTER})"
WORD_JOINER = r"""(?: ['_\u200c\u200d] | ·(?<=[lL].)(?=[lL]) | ["\u05f4](?<=\p{Hebrew}.)(?=\p{Hebrew}) )"""
MAX_TOKEN_SEGMENTS = 20  # The regex engine slows on longer repetitions.
# The number in a name such as IL-6 or GPT-3.5 distinguishes it from other names. One in a date or a range does not.
NUMBER_SUFFIX = rf"""(?=-\d) (?<=[\p{{L}}\p{{M}}])
    (?<! \b(?i:mid|pre|post|early|late) | (?<![\w-])\d+-?\p{{L}}+ )         # mid-90s, 9am-5pm, 18-to-24
    - (?! (?:1[5-9]|20)\d\ds?\b | \d++(?:st|nd|rd|th|,\d{{3}})\b )          # May-2020, then-19th, sub-10,000
    \d++ (?:\.\d++)?+ {WORD_CHARACTER}*+ (?:'{WORD_CHARACTER}++)?"""
TOKEN_PATTERN = regex.compile(
    rf"""(?P<initials> {INITIAL_PATTERN} (?:\.{INITIAL_PATTERN}){{1,{MAX_TOKEN_SEGMENTS}}}          # U.S., Ph.D.
        | \p{{L}}{{1,2}} \. \p{{L}}{{1,2}} (?=\.(?!{WORD_CHARACTER})) )                             # EE.UU., t.ex.
      | \p{{L}}{{1,2}} & \p{{L}}{{1,2}} (?!{WORD_CHARACTER})                                        # R&D
      | [A-Za-z] (?:\+\+|\#) (?!{WORD_CHARACTER})                                                   # C++
      | \d{{1,2}} (?<!\d\W\d+) - \p{{Lu}}{{1,2}} (?:\d{WORD_CHARACTER}*+)? (?!{WORD_CHARACTER}|-\d) # 5-HT, not 10-year
      | {WORD_CHARACTER}++ (?: {WORD_JOINER} {WORD_CHARACTER}++ ){{0,{MAX_TOKEN_SEGMENTS}}} (?:{NUMBER_SUFFIX})?""",
    regex.VERBOSE,
)
UNICODE_LETTER = regex.compile(r"\p{L}")
UNICODE_HYPHEN = regex.compile(r"[\u2010-\u2013\u2212]")
HYPHENATED_COMPOUND = regex.compile(r"\W*+[\p{L}\p{M}]++(?:[-\u2010\u2011][\p{L}\p{M}]++)++\W*+")

OPTIONAL_DIACRITIC = regex.compile(
    r"""[\u0640\u064b-\u0652\u0670]                                     # Arabic vowels and tatweel
      | [\p{Hebrew}&&\p{Mn}]                                            # Hebrew points
      | (?<=\p{Cyrillic})\u0301                                         # Russian stress
      | (?<=i)\u0307                                                    # from lower() of a dotted capital I""",
    regex.VERBOSE | regex.VERSION1,
)
CLITIC = regex.compile(
    r"""^(?:[cdjlmnst]|\w*qu|un|quest|[dn]ell|d?all|sull|quell)'(?=[aeiouyhà-üœ])   # l'état
      | '(?:s|d|m|ll|re|ve)$                                                        # nation's""",
    regex.VERBOSE,
)
# Letters that are interchangeable within a language, mapped to one variant.
LETTER_VARIANTS = str.maketrans(
    dict(zip("ёșțάέήίόύώϊϋأإآٱیکँ", "еşţαεηιουωιυاااايكं", strict=True))
    | {"œ": "oe", "\u05f4": '"', "\u200c": "", "\u200d": "", "\u093c": "", "\u0301": "", "\u0308": ""}
)


def tokenize_text(text: str) -> list[str]:
    """Return the tokens of one pretoken, in their original case. Numbers and web addresses are dropped."""
    stripped = text.strip(',.;:!?()"“”„«»')
    is_single_token = stripped.isalpha() and "\u02bc" not in stripped and unicodedata.is_normalized("NFKC", stripped)
    if is_single_token and stripped not in ("quot", "nbsp"):
        return [stripped]
    if not text.isascii():
        text = FOOTNOTE_MARKER.sub(" ", IGNORED_CHARACTER.sub("", UNICODE_APOSTROPHE.sub("'", text)))
        text = unicodedata.normalize("NFKC", COMBINING_MARK_RUN.sub("", text))
        text = UNICODE_HYPHEN.sub("-", text)
    if not WEB_ADDRESS_TRIGGERS.isdisjoint(text):
        text = WEB_ADDRESS.sub(" ", text)
    matches = TOKEN_PATTERN.finditer(text)
    return [match[0] + "." if match["initials"] else match[0] for match in matches if UNICODE_LETTER.search(match[0])]


def tokenize_with_gaps(text: str) -> list[str]:
    """Return the result of `tokenize_text`, with an empty string at each number or punctuation mark but a hyphen."""
    tokens = tokenize_text(text)
    if not tokens:
        return [""]
    is_compound = len(tokens) == 1 or HYPHENATED_COMPOUND.fullmatch(text)
    parts = tokens if is_compound else [part for token in tokens for part in ("", token)][1:]
    has_gap_before = not text.startswith(tokens[0]) and not text[0].isalpha()
    has_gap_after = tokens[-1].endswith(".") or (not text.endswith(tokens[-1]) and not text[-1].isalpha())
    return [""] * has_gap_before + parts + [""] * has_gap_after


def normalize_token(token: str, *, turkish: bool = False) -> str:
    """Return the display form of `token`: lower case, without optional diacritics or clitics."""
    if turkish:
        token = token.replace("I", "\N{LATIN SMALL LETTER DOTLESS I}").partition("'")[0]
    token = token.lower()
    if not token.isalpha() or "\N{ARABIC TATWEEL}" in token:  # Tatweel is the only optional mark that is alphabetic.
        token = OPTIONAL_DIACRITIC.sub("", token)
    if "'" in token:
        token = CLITIC.sub("", token)
    return token


def fold_case(token: str) -> str:
    """Return the lookup key of a normalized token, which variants such as "straße" and "strasse" share."""
    return token if token.isascii() else token.casefold().translate(LETTER_VARIANTS)
