"""Format user text, counts and option names for messages."""

import unicodedata

MAX_MESSAGE_EXCERPT_LENGTH = 70  # characters: fits on one line


def escape_control_characters(line: str) -> str:
    """Escape control characters and bidirectional marks. Zero-width joiners are part of words, and are kept."""
    return "".join(
        character if character.isprintable() or character in "\u200c\u200d" else ascii(character)[1:-1]
        for character in line
    )


def format_excerpt(value: object) -> str:
    """Return the start of `value` on one line, in quotes if it is a string."""
    excerpt = " ".join(unicodedata.normalize("NFC", str(value).strip()[: 10 * MAX_MESSAGE_EXCERPT_LENGTH]).split())
    if len(excerpt) > MAX_MESSAGE_EXCERPT_LENGTH:
        excerpt = excerpt[:MAX_MESSAGE_EXCERPT_LENGTH] + "..."
    return f"'{escape_control_characters(excerpt)}'" if isinstance(value, str) else escape_control_characters(excerpt)


def format_count(count: int, noun: str) -> str:
    """Return a phrase such as "1 word" or "1,200 words"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_option(name: str, value: str = "") -> str:
    """Return an option's command-line and Python syntax."""
    flag = "--" + name.replace("_", "-")
    if value:
        return f'{flag} {value} ({name}="{value}" in Python)'
    return f"{flag} ({name}= in Python)"
