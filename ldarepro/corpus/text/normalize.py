"""Normalize text before tokenization: decode escapes, and remove markup and the artifacts of PDF extraction."""

import html
import quopri
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import regex
lazy from ftfy import fix_encoding
lazy from pylatexenc.latex2text import LatexNodes2Text

from ldarepro.corpus.documents import is_missing
from ldarepro.corpus.text.hyphenation import LINE_BREAK_MARKER, mark_breaks

QUOTED_PRINTABLE_ESCAPES = regex.compile(r"(?:=[0-9A-F]{2}|=\r?\n)++")
# Sequences that occur in quoted-printable text, but not in formulas, code or URLs.
QUOTED_PRINTABLE_SIGNATURE = regex.compile(
    r"""= (?: [C-F][0-9A-F]=[89AB][0-9A-F]                                  # a character in UTF-8
            | (?<=[^\n]{70}[^\n=]=) \r?\n                                   # a line wrapped at the length limit
            | (?<=(?<!\S)\p{L}{1,30}=)
              (?: \r?\n\p{Ll}++(?![\w(\[]|\.\w)                             # a wrapped word
                | 20\p{L}++=20 | (?:[C-F][0-9A-F]|92)\p{Ll} ) )             # spaces; a character in Windows-1252""",
    regex.VERBOSE,
)
# The escape syntaxes of Excel, R, JSON and Python.
UNICODE_ESCAPE = regex.compile(r"(?|_x([0-9A-Fa-f]{4})_|<U\+([0-9A-F]{4,8})>|\\u([0-9A-Fa-f]{4})|\\U([0-9A-Fa-f]{8}))")
ESCAPED_BYTES = regex.compile(r"\\x[a-f][0-9a-f](?:\\x[89ab][0-9a-f])*+")  # \x64 and \x86 are directories.
BYTES_LITERAL_PREFIX = regex.compile(r"""\A\s*+b(?=(['"]).*\1\s*+\Z)""")
ESCAPED_WHITESPACE = regex.compile(r"\\[nrt]")
# A backslash can also precede a word such as "nation".
UNAMBIGUOUS_ESCAPED_NEWLINE = regex.compile(r"\\n(?:\\n|\p{Lu}\p{Ll})|\\r\\n")
# UTF-8 that was decoded as Windows-1252 or Mac Roman. Without this check, ftfy would alter the valid “AMANHÃ”.
MOJIBAKE = regex.compile(r"[ÃÂ√](?:(?<=\p{Ll}.)|[^\x00-\x7f\xa0]\p{Ll}|(?<=Â)[\xa0-\xbf])|â[€\x80]|ðŸ|\u201aÄ|Ð.[ÐÑ]")
HTML_ENTITY = regex.compile(r"&(?:amp;)*+(#?\w{1,32};|nbsp)?")

# An HTML parser would drop the prose after the "<" of "x<y", so only whole tags are matched. No alternative scans past
# the next occurrence of its opening delimiter, which keeps the time linear.
HTML_TAG = regex.compile(
    r"""<(script|style)\b[^<>]*+>(?:(?!<\1).)*?</\1>
      | <!--(?:(?!<!--).)*?-->
      | <!\[CDATA\[ | <[!?][a-z][^<>]*+>
      | </?(?P<name>[a-z][\w:-]*+) (?:\s[^<>=]*+=[^<>]*+)? \s*+/?>""",
    regex.IGNORECASE | regex.DOTALL | regex.VERBOSE,
)
INLINE_HTML_TAGS = frozenset({"b", "i", "u", "em", "strong", "mark", "sub", "wbr"})
# BBCode, and Reddit's inline images
FORUM_TAG = regex.compile(
    r"""\[/?(?:[bius]|url|img|quote|code|color|size|font|list|center|spoiler|caption)(?:(?:\ \w++)?=[^\[\]]*+)?\]
      | !\[(?:gif|img)\]\([^()\s]*+\)""",
    regex.IGNORECASE | regex.VERBOSE,
)
LATEX_ACCENT = regex.compile(r"""\{\\["'`^~]\p{L}\}|\\["'`^~]\{\p{L}\}|\\"(?<=\p{L}..)[aou]""")
# Prices and cashtags have dollar signs too, but with prose between them, or without any of \, ^ and _.
PROSE_PATTERN = r"\s\p{L}{4} | \s\p{L}{2,3}\s\p{L}{2}"
LATEX_MARKUP = regex.compile(
    rf"\$(?<!\\.) (?:\p{{L}} | (?=[^$]*?[\\^_]) (?:(?!{PROSE_PATTERN})[^$]){{1,300}}+ (?<![\s\\])) \$(?!\p{{L}})"
    r"""
      | \\(?:cite[a-z]*+|(?:eq)?ref|label|begin|end)\{[^{}]*+\}
      | \\[a-zA-Z]++(?=\{) | \{\\[a-z]++""",
    regex.VERBOSE,
)
ANSI_ESCAPE = regex.compile(r"\x1b\[[\d;]*+[A-Za-z]")  # Terminal colors, in logs
RETWEET_MARKER = regex.compile(r"^\s*+RT\b(?=[:\s])|\b(?i:rt)(?=:?\s*+@)")
TWEET_IMAGE_URL = regex.compile(r"pic\.(?:twitter|x)\.com/\w*+")  # Scrapers leave no space before it.

UNMAPPED_PDF_GLYPH = regex.compile(r"\(cid:\d++\)")
SOFT_HYPHEN = regex.compile(r"\xad\s*+")
HYPHEN_SUBSTITUTE = regex.compile(r"(?:[\x02\ufffe](?<=\p{L}.)|¬(?<=\p{L}.)(?=\s))\s*+(?=\p{Ll})")  # from PDFs and OCR
LIGATURE_IN_WORD = regex.compile(r"[ﬁﬂﬃﬄ]\p{L}")
SPACE_AFTER_LIGATURE = regex.compile(r"(?<=[ﬁﬂﬃﬄ]) (?=\p{Ll})")
SPACE_BEFORE_INITIAL = re.compile(r"\.[ \xa0\u2009\u202f]\w\.")  # `re` is faster on simple patterns.
# Both letters need a period and the same case, which "plan B. A new one" and "5 m. J. Smith" lack.
SPACE_BETWEEN_INITIALS = regex.compile(
    r"""\.[ \xa0\u2009\u202f] (?<=(?<![\w.'\u2019&/°-])...)
        (?: (?<=\p{Lu}..)(?=\p{Lu}\.(?!\w)) | (?<=\p{Ll}..)(?=\p{Ll}\.(?!\w)) )""",
    regex.VERBOSE,
)
# In lower case these would be pronouns. Next to other upper-case words they are not acronyms.
AMBIGUOUS_ACRONYM = regex.compile(r"(?:US|WHO|IT)(?<!\w{4}|\w(?:US|IT)|\p{Lu}{2}\W\w+|\bI \w+)(?![\w']|[.\s]\p{Lu}{2})")


def _decode_quoted_printable_escapes(match: regex.Match[str]) -> str:
    data = quopri.decodestring(match[0].encode())
    try:
        return data.decode()
    except UnicodeDecodeError:  # The header that declares the charset is seldom kept with the text.
        return data.decode("cp1252", errors="replace")


def _decode_quoted_printable(text: str) -> str:
    """Decode only the escapes, since the headers and signatures around them are often not encoded."""
    if not QUOTED_PRINTABLE_SIGNATURE.search(text):
        return text
    return str(QUOTED_PRINTABLE_ESCAPES.sub(_decode_quoted_printable_escapes, text))


def _unescape_bytes(match: regex.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("\\x", "")).decode(errors="replace")


def _unescape_whitespace(text: str) -> str:
    return str(ESCAPED_WHITESPACE.sub("\n", text)) if UNAMBIGUOUS_ESCAPED_NEWLINE.search(text) else text


def _fix_mojibake(text: str) -> str:
    return fix_encoding(text) if MOJIBAKE.search(text) else text


def _remove_ligature_spaces(text: str) -> str:
    """Remove the space that some PDFs put after every ligature. In other texts, a ligature can end a word."""
    return text if LIGATURE_IN_WORD.search(text) else str(SPACE_AFTER_LIGATURE.sub("", text))


@cache
def _decode_latex_accent(command: str) -> str:
    return str(LatexNodes2Text().latex_to_text(command))


def _join_initials(text: str) -> str:
    return str(SPACE_BETWEEN_INITIALS.sub(".", text)) if SPACE_BEFORE_INITIAL.search(text) else text


def _punctuate_acronyms(text: str) -> str:
    return text if text.isupper() else str(AMBIGUOUS_ACRONYM.sub(lambda match: ".".join(match[0]), text))


class NormalizationRule(NamedTuple):
    triggers: tuple[str, ...]  # Only texts with one of these substrings are processed: `in` is faster than a regex.
    apply: Callable[[str], str]


# The order matters: an escape can encode a tag, and a tag can interrupt a hyphenated word.
NORMALIZATION_RULES = (
    NormalizationRule(("=",), _decode_quoted_printable),
    NormalizationRule(("b'", 'b"'), partial(BYTES_LITERAL_PREFIX.sub, "")),
    NormalizationRule(("\\",), partial(ESCAPED_BYTES.sub, _unescape_bytes)),
    NormalizationRule(("_x", "<U+", "\\"), partial(UNICODE_ESCAPE.sub, lambda match: html.unescape(f"&#x{match[1]};"))),
    NormalizationRule(("Ã", "Â", "√", "â", "ðŸ", "\u201aÄ", "Ð"), _fix_mojibake),
    NormalizationRule(("&",), partial(HTML_ENTITY.sub, lambda match: html.unescape("&" + (match[1] or "")))),
    NormalizationRule(("<",), partial(HTML_TAG.sub, lambda match: "" if match["name"] in INLINE_HTML_TAGS else " ")),
    NormalizationRule(("[/", "!["), partial(FORUM_TAG.sub, " ")),
    NormalizationRule(("\\",), partial(LATEX_ACCENT.sub, lambda match: _decode_latex_accent(match[0]))),
    NormalizationRule(("\\", "$"), partial(LATEX_MARKUP.sub, " ")),
    NormalizationRule(("\\",), _unescape_whitespace),
    NormalizationRule(("\x1b",), partial(ANSI_ESCAPE.sub, "")),
    NormalizationRule(("@", "RT"), partial(RETWEET_MARKER.sub, " ")),
    NormalizationRule(("pic.",), partial(TWEET_IMAGE_URL.sub, " ")),
    NormalizationRule(("cid:",), partial(UNMAPPED_PDF_GLYPH.sub, " ")),
    NormalizationRule(("\xad",), partial(SOFT_HYPHEN.sub, "")),
    NormalizationRule(("\x02", "\ufffe", "¬"), partial(HYPHEN_SUBSTITUTE.sub, LINE_BREAK_MARKER)),
    NormalizationRule(("ﬁ", "ﬂ", "ﬃ", "ﬄ"), _remove_ligature_spaces),
    NormalizationRule(("-", "\u2010"), mark_breaks),
    NormalizationRule((".",), _join_initials),
    NormalizationRule(("US", "WHO", "IT"), _punctuate_acronyms),
)


def normalize_texts(texts: Iterable[str]) -> list[str]:
    """Apply `NORMALIZATION_RULES` to each text. A placeholder for a missing value becomes an empty string."""
    normalized = ["" if is_missing(text) else text for text in texts]
    concatenated = " ".join(normalized)
    for rule in NORMALIZATION_RULES:
        # Most triggers are in none of the texts, and a search for one character is the fastest.
        triggers = [trigger for trigger in rule.triggers if trigger[0] in concatenated]
        if indices := {index for trigger in triggers for index, text in enumerate(normalized) if trigger in text}:
            for index in indices:
                normalized[index] = rule.apply(normalized[index])
            concatenated = " ".join(normalized)
    return normalized
