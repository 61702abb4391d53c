"""Parse dates and numbers as people save them. Each function takes distinct strings and keeps their index."""

import calendar
import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ldarepro.corpus.messages import format_excerpt, format_option

# These mean "no value" only among dates or numbers: as labels, NA is a country and "none" is an answer.
MISSING_MARKER = r"(?i)#?n[./ ]*[ad]\.?|<na>|na[nt]|null|none|missing|unknown|undated|no date|\W+"

MONTH_PATTERN = r"[a-z]{3}"
MONTH_AND_NUMBER = rf"{MONTH_PATTERN}\W+\d\d?"
TIME_ZONE = r"(?: ?[a-z]{1,4}\b)?(?: ?[+-]\d\d:?\d{0,2})?(?: \([a-z ]+\))?"
TIME_PATTERN = r"(?:t|,? (?:at )?)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?" + TIME_ZONE
WEEKDAY_PATTERN = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
# Each layout of a date, with its possible formats once every separator is a space. pandas' own inference reads one
# value only, and finds no format for Jan-20 or 1/2/20.
DATE_LAYOUTS = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ["%Y %m %d"],
    r"(?:18|19|20)\d{6}": ["%Y%m%d"],
    r"(?:19|20)\d{12}": ["%Y%m%d%H%M%S"],
    r"[12]\d{3}[-/]\d\d?": ["%Y %m"],
    r"\d\d?[-/][12]\d{3}": ["%m %Y"],
    r"\d\d?[-/.] ?\d\d?[-/.] ?[12]\d{3}": ["%d %m %Y", "%m %d %Y"],
    r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d": ["%d %m %y", "%m %d %y", "%y %m %d"],  # 1.2.10 is a version.
    rf"{MONTH_PATTERN}\W+\d\d?\W+\d{{4}}": ["%b %d %Y"],
    rf"\d\d?\W*{MONTH_PATTERN}\W*\d{{4}}": ["%d %b %Y"],
    rf"\d\d?\W*{MONTH_PATTERN}\W*\d\d": ["%d %b %y", "%y %b %d"],
    rf"\d{{4}}\W+{MONTH_PATTERN}\W+\d\d?": ["%Y %b %d"],
    rf"\d{{4}}\W+{MONTH_PATTERN}": ["%Y %b"],
    rf"{MONTH_PATTERN}\W*\d{{4}}": ["%b %Y"],
    MONTH_AND_NUMBER: ["%b %y"],
}
MAX_YEAR_SPAN = 12  # If Jan-20 and its like span more years, the number may be the day.
MONTH_NUMBERS = {
    name.lower(): month.value for month in calendar.Month for name in (month.name, month.name[:3], month.name[:4])
}
# The rule of pandas.read_json, whose own conversion is deprecated, with the names that Reddit and others use.
EPOCH_NAME = r"(?i)^timestamp|(?:^|[_ ])(?:at|time|date|datetime|timestamp|modified|created|utc)$"
MIN_EPOCH = 365 * 24 * 60 * 60
MAX_FLOAT_DIGITS = 15  # A float holds no more, so longer integers are identifiers.


def parse_dates(texts: pd.Series, column: Hashable, date_format: str | None) -> pd.Series:
    """Return the calendar date of each string, or NaT. Raise ValueError if the order of the fields is ambiguous."""
    normalized = _normalize_dates(texts)
    is_date = normalized.str.fullmatch("|".join(DATE_LAYOUTS))
    if date_format is not None:
        dates = _apply_format(texts, date_format).fillna(_apply_format(_remove_time(texts), date_format))
        if dates.notna().any():  # Otherwise date_format describes another column.
            mismatches = texts[dates.isna() & is_date]
            if len(mismatches):
                raise ValueError(
                    f"the column {format_excerpt(column)} holds {format_excerpt(mismatches.iloc[0])}, "
                    f"which does not match {format_option('date_format', date_format)}"
                )
            return dates

    dates = pd.Series(pd.NaT, texts.index, "datetime64[us]")
    if is_date.mean() < 1 / 2:  # A few ambiguous dates among labels are no error.
        return dates
    if normalized[is_date].str.fullmatch(MONTH_AND_NUMBER).all():
        _check_years(texts[is_date & normalized.str[:3].isin(MONTH_NUMBERS)], column)
    for layout, formats in DATE_LAYOUTS.items():
        matches = normalized[normalized.str.fullmatch(layout)]
        if len(matches) and not _are_seasons(matches):
            fields = matches.str.replace(r"([a-z]+)", r" \1 ", regex=True).str.replace(r"\W+", " ", regex=True)
            dates = dates.fillna(_choose_date_format(fields.str.strip(), formats, texts, column))
    return dates


def _apply_format(texts: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(texts, format=date_format, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")


def _remove_time(texts: pd.Series) -> pd.Series:
    return texts.str.replace(f"(?i){TIME_PATTERN}", "", regex=True)


def _normalize_dates(texts: pd.Series) -> pd.Series:
    """Remove times, weekdays and ordinal suffixes, abbreviate months, and replace a quarter by its first month."""
    dates = _remove_time(texts.str.lower().str.replace("[\\s\u00a0\u202f]+", " ", regex=True))
    dates = dates.str.replace(WEEKDAY_PATTERN, "", regex=True).str.replace(r"(\d)(?:st|nd|rd|th)\b", r"\1", regex=True)
    for month in calendar.Month:
        name = month.name.lower()
        dates = dates.str.replace(f"{name}|{name[:4]}", name[:3], regex=True)
        if month % 3 == 1:
            dates = dates.str.replace(f"q{month // 3 + 1}", f" {name[:3]} ").str.strip()
    return dates


def _check_years(texts: pd.Series, column: Hashable) -> None:
    """Raise ValueError if the numbers that follow the months' names may be days."""
    numbers = texts.str.extract(r"(\d+)", expand=False).astype(int)
    if numbers.between(1, 31).all() and numbers.max() - numbers.min() > MAX_YEAR_SPAN:
        example = texts.iloc[0]
        date_format = re.sub(r"\d+", "%y", re.sub(r"[A-Za-z]{4,}", "%B", re.sub(r"^[A-Za-z]{3}\b", "%b", example)))
        raise ValueError(
            f"the column {format_excerpt(column)} holds {format_excerpt(example)}, whose number can be a day or "
            "a year. If it is a day, add the year. "
            f"If it is a year, give {date_format!r} to {format_option('date_format')}"
        )


def _are_seasons(texts: pd.Series) -> bool:
    """Return whether every string is two consecutive years, as 2010-11 is."""
    if not texts.str.fullmatch(r"\d{4}[-/]\d\d").all():
        return False
    return bool(((texts.str[:4].astype(int) + 1) % 100 == texts.str[5:].astype(int)).all())


def _choose_date_format(fields: pd.Series, formats: list[str], texts: pd.Series, column: Hashable) -> pd.Series:
    """Parse `fields` with the only one of `formats` that fits every valid date. `texts` are quoted in the error."""
    parsed = pd.DataFrame({date_format: _apply_format(fields, date_format) for date_format in formats})
    parsed = parsed.dropna(how="all")
    complete = parsed.dropna(axis="columns")
    # A two-digit year is rarely first: keep that format only if it puts the dates closer together than the others.
    spans = complete.max() - complete.min()
    complete = complete[[name for name in complete if not name.startswith("%y") or spans[name] == spans.min()]]
    if complete.columns.size and complete.eq(complete.iloc[:, 0], axis="index").all(axis=None):
        return complete.iloc[:, 0]
    if complete.columns.empty:
        examples = texts[[parsed[name].isna().idxmax() for name in parsed]].unique()
        raise ValueError(
            f"the column {format_excerpt(column)} has dates with day, month and year in different orders "
            f"({', '.join(map(format_excerpt, examples))}). Write them all as YYYY-MM-DD"
        )
    index = complete.nunique(axis="columns").idxmax()
    separator = re.findall(r"\W|$", texts[index])[0]
    candidates = [name.replace(" ", separator) for name in complete]
    raise ValueError(
        f"the column {format_excerpt(column)} holds dates such as {format_excerpt(texts[index])}, whose format can be "
        f"{' or '.join(map(repr, candidates))}. Choose one with {format_option('date_format')}"
    )


def parse_epochs(numbers: pd.Series, column: Hashable) -> pd.Series | None:
    """Return the numbers as dates if the column's name and their size mark them as Unix times."""
    if not re.search(EPOCH_NAME, str(column)) or not numbers.min() > MIN_EPOCH:
        return None
    seconds = numbers
    while seconds.max() > pd.Timestamp.max.timestamp():  # They are in milli-, micro- or nanoseconds.
        seconds = seconds / 1000
    return pd.to_datetime(seconds // 1, unit="s")


def parse_numbers(texts: pd.Series, column: Hashable) -> pd.Series:
    """Return the value of each string, or NaN. Raise ValueError if the decimal separator is ambiguous."""
    texts = texts.str.replace("\N{MINUS SIGN}", "-")
    point, comma = _apply_separators(texts, ".", ","), _apply_separators(texts, ",", ".")
    if point.count() != comma.count():
        return max(point, comma, key=pd.Series.count)
    ratios = (point / comma).dropna()
    if np.allclose(ratios, ratios.max()):  # The two results differ in scale at most, so they give the same groups.
        return point
    # A program that pads 12.000 with zeros would pad 900 too, so there the separator marks thousands.
    if texts.str.fullmatch(r".*[.,]\d\d0").any():
        return point.where(point.abs() > comma.abs(), comma)
    if point.count() < len(texts) / 2:  # A few ambiguous numbers among labels are no error.
        return pd.Series(np.nan, texts.index)
    index = ratios.index[ratios != 1][0]
    raise ValueError(
        f"the column {format_excerpt(column)} holds {format_excerpt(texts[index])}, which can be {point[index]:g} or "
        f"{comma[index]:g}. Save it without thousands separators, and with the same number of decimals in every row"
    )


def _apply_separators(texts: pd.Series, decimal: str, thousands: str) -> pd.Series:
    separator = f"[{thousands} '\u2019\u00a0\u202f]"
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+)"
    is_number = texts.str.fullmatch(rf"[-+]?(?:{integer}(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][-+]\d+)?")
    digits = texts.where(is_number).str.replace(separator, "", regex=True).str.replace(decimal, ".")
    numbers = pd.to_numeric(digits, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def are_identifiers(texts: pd.Series, numbers: pd.Series) -> bool:
    """Return whether parsing `texts` as `numbers` lost information, as it does for postal codes and versions."""
    texts, numbers = texts[numbers.notna()], numbers.dropna()
    is_padded = texts.str.fullmatch(r"0\d").any() and numbers.duplicated().any()  # 01 to 12 alone are numbers.
    is_version = texts.str.fullmatch(r"\d+\.\d").any() and texts.str.fullmatch(r"\d+\.[1-9]0").any()
    return bool(is_padded or is_version or texts.str.fullmatch(rf"0\d\d+|\d{{{MAX_FLOAT_DIGITS + 1},}}").any())
