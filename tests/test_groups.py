"""A column of metadata becomes a few groups."""

import numpy as np
import pandas as pd
import pytest

from ldarepro.selection.analysis.groups import build_groups

DAYS = pd.date_range("2020-01-02 23:30", "2020-12-31 23:30", freq="2D")
MONTHS = list(DAYS.strftime("%Y-%m"))


def group_values(values, column="x", date_format=None):
    groups = build_groups(pd.DataFrame({column: values}), column, date_format)
    assert not groups.labels.isna().any()
    assert groups.labels.ordered == (groups.positions is not None)
    return groups


@pytest.mark.parametrize(
    "date_format",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y%m%d%H%M%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S-08:00"],
        *["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y"],
        *["%b %d, %Y", "%B %dth, %Y", "%d %B %Y", "%d-%b-%y", "%d%b%Y", "%Y %b %d", "%A, %B %d, %Y at %I:%M %p"],
        *["%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y", "%a %b %d %H:%M:%S %Y"],
        *["%a, %d %b %Y %H:%M:%S -0700 (PDT)", "%Y-%m-%d %H:%M:%S UTC", "%d.%m.%Y, %H:%M"],
    ],
)
def test_dates_are_grouped_by_month_however_they_are_written(date_format):
    groups = group_values([*DAYS.strftime(date_format), "n.d."])
    assert list(groups.labels) == [*MONTHS, "(missing)"]
    assert groups.positions[:-1].tolist() == pd.date_range("2020-01", "2020-12", freq="MS").tolist()
    assert pd.isna(groups.positions[-1])


@pytest.mark.parametrize(
    "values",
    [
        *[DAYS, DAYS.tz_localize("America/Lima"), DAYS.to_period("D"), DAYS.date, pd.Categorical(DAYS)],
        pd.Series(DAYS).astype("timestamp[us][pyarrow]"),
        pd.Series(DAYS.date).astype("date32[pyarrow]"),
        *[DAYS.as_unit(unit).astype(int) for unit in ["s", "ms", "us", "ns"]],
        DAYS.as_unit("ms").astype(int).astype(str),
    ],
)
def test_dates_of_any_dtype_and_epochs_are_grouped_by_month(values):
    assert list(group_values(values, "created_at").labels) == MONTHS


@pytest.mark.parametrize(
    ("values", "positions"),
    [
        (["Dec-19", "Jan-20", "Apr-20"], ["2019-12-01", "2020-01-01", "2020-04-01"]),
        (["Sept. 2019", "March 2020"], ["2019-09-01", "2020-03-01"]),
        (["Q4 2019", "2020Q1", "2020-Q3"], ["2019-10-01", "2020-01-01", "2020-07-01"]),
        (["2010-11", "2010-12"], ["2010-11-01", "2010-12-01"]),
        (["2/1/2020", "31/1/2020"], ["2020-01-02", "2020-01-31"]),
        (["01/01/2020", "01/01/2021"], ["2020-01-01", "2021-01-01"]),
        (["2019-05-03", "May 1, 2021"], ["2019-05-03", "2021-05-01"]),
        (["1605-11-05", "1789-07-14"], ["1605-11-05", "1789-07-14"]),
        (["January", "April", "May"], [1, 4, 5]),
        (["01", "02", "10"], [1, 2, 10]),
        (["-0,5", "1,25", "10"], [-0.5, 1.25, 10]),
        (["900", "2.500", "12.000"], [900, 2500, 12000]),
        (["900", "2,500", "1,200,001"], [900, 2500, 1200001]),
        (["900,5", "1.234,5", "12 000"], [900.5, 1234.5, 12000]),
        (["0.125", "1.250", "3"], [0.125, 1.25, 3]),
        (["1.125", "900.000"], [1.125, 900]),
        (["1.10", "2.50", "1e+05"], [1.1, 2.5, 1e5]),
        (["50000000", "1600000000"], [5e7, 1.6e9]),
    ],
)
def test_few_dates_or_numbers_are_ordered_and_shown_as_written(values, positions):
    groups = group_values(values[::-1])
    assert list(groups.labels.categories) == values
    assert groups.positions.tolist() == pd.Index(positions).astype(groups.positions.dtype).tolist()


@pytest.mark.parametrize(
    "values",
    [
        *[["1.1", "1.10"], ["1.9", "1.10", "1.11"], ["1.2.3", "1.2.10", "2.0.1"], ["10.15.7", "11.2.3"]],
        *[["01234", "1234"], ["01", "1"], ["1234567890123456789", "1234567890123456788"]],
        *[["May", "March", "Smith"], ["2010-11", "2011-12"], ["2019-20", "2020-21"], ["1-2", "3-4"], ["1E5", "2E1"]],
        *[["a", "b", "01/02/2020"], ["Lab 1", "Lab 20"], ["a", "b", "c", "1.234", "900"]],
        *[["NA", "EU"], ["none", "unknown"], [True, False], [["a", "b"], ["a"]], ["10-20-30", "40-50-60", "70-80-90"]],
    ],
)
def test_labels_that_resemble_dates_or_numbers_stay_labels(values):
    groups = group_values(values)
    assert (list(groups.labels), groups.positions) == ([str(value) for value in values], None)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["b", "a", None, "b ", ""], ["b", "a", "(missing)"]),
        (["(missing)", None], ["(missing)", "((missing))"]),
        ([3, 1.125, np.nan, 900], ["1.125", "3", "900", "(missing)"]),
        (pd.array([10, None, 9], "Int64"), ["9", "10", "(missing)"]),
        (["2001", "NA", "1999", "n.d."], ["1999", "2001", "(missing)"]),
        (["2001", "1999"] * 5 + ["in press", None], ["1999", "2001", "in press", "(missing)"]),
        (range(100), [f"{n} to {n + 9}" for n in range(0, 100, 10)]),
        (np.arange(30) / 3, [f"{n} to {n + 2 / 3:.10g}" for n in range(10)]),
        (pd.date_range("2000-01-01", "2009-12-01", freq="MS"), [str(year) for year in range(2000, 2010)]),
        ([f"{year}-06-01" for year in range(1900, 2000)], [f"{n} to {n + 9}" for n in range(1900, 2000, 10)]),
        (pd.Categorical(["high", "low", "high"], ["low", "medium", "high"], ordered=True), ["low", "high"]),
        ([f"g{n}" for n in range(30)] * 3, [*(f"g{n}" for n in range(23)), "(others)"]),
    ],
)
def test_categories(values, expected):
    assert list(group_values(values).labels.categories) == expected


def test_few_epochs_are_shown_as_dates():
    assert list(group_values([1577923200, 1578182400], "date").labels) == ["2020-01-02", "2020-01-05"]


def test_labels_follow_the_rows_whatever_their_index():
    values = pd.Series(["3", None, "1", "2", "3", "x"], index=[7, 7, 0, 1, 9, 2])
    assert list(group_values(values).labels) == ["3", "(missing)", "1", "2", "3", "x"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024", "03/02/2024"], "'%d/%m/%Y' or '%m/%d/%Y'.*--date-format"),
        (["Jan-28", "Feb-03"], "a day or a year.*'%b-%y' to --date-format"),
        (["20-01-15", "20-02-28"], "--date-format"),
        (["13/01/2024", "01/13/2024"], "different orders"),
        (["1.234", "900"], "1.234 or 1234"),
        ([chr(code) for code in range(300, 400)], "no groups"),
        ([None, " "], "is empty"),
    ],
)
def test_an_ambiguous_or_useless_column_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        group_values(values)


def test_date_format_settles_the_order():
    values = ["01/02/2024 10:00", "02/01/2024 10:00"]
    assert list(group_values(values, date_format="%m/%d/%Y").labels.categories) == values
    assert list(group_values(values, date_format="%d/%m/%Y %H:%M").labels.categories) == values[::-1]
    assert list(group_values(["Jan-28", "Feb-03"], date_format="%b-%y").labels.categories) == ["Feb-03", "Jan-28"]
    assert group_values(["left", "right"], date_format="%d/%m/%Y").positions is None
    with pytest.raises(ValueError, match="'31/01/2024', which does not match"):
        group_values([*values, "31/01/2024"], date_format="%m/%d/%Y")


def test_the_column_name_ignores_case_unless_it_matches_exactly():
    metadata = pd.DataFrame({"Year": [1], "party": ["a"], "Party": ["b"]})
    assert [build_groups(metadata, name).column for name in ["year", "Party"]] == ["Year", "Party"]
    with pytest.raises(ValueError, match="no single column 'PARTY'"):
        build_groups(metadata, "PARTY")
