"""Turn a formula and the metadata into a design matrix.

Formula libraries pass a formula to `eval`. We parse an allow-list instead, and give patsy only terms and arrays.
"""

import ast
import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import patsy

from ldarepro.corpus.messages import escape_control_characters, format_count, format_excerpt
from ldarepro.selection.analysis import parsing
from ldarepro.selection.analysis.clusters import Clusters
from ldarepro.selection.analysis.columns import find_column, format_values
from ldarepro.selection.analysis.groups import parse_coordinates
from ldarepro.selection.analysis.regression import Regression

MAX_COEFFICIENTS = 250  # Enough for a dummy variable per country. The matrix of 100,000 rows then takes 200 MB.
MAX_FORMULA_LENGTH = 1000  # characters: keeps the parser within Python's recursion limit
MAX_LISTED_NAMES = 6  # in one message
SPLINE_DEGREE = 3
DEFAULT_SPLINE_DF = 10  # as in stm's s()
RANK_TOLERANCE = 1e-9  # for the part of a unit column that the earlier columns do not explain
SYNTAX_HELP = (
    "Join column names with + * : - and parentheses, and put a name that has spaces in `backticks`. "
    "The functions are C(x), log(x), s(x) and bs(x, df=5). The response and the intercept are implied"
)
NAME_PATTERN = r"`[^`]+`|[^\s`+*:()~,=-]+"
VARIABLE_PATTERN = re.compile(
    rf"(?P<function>C|log|s|bs)\s*\(\s*(?P<argument>{NAME_PATTERN})\s*(?:,\s*(?:df\s*=\s*)?(?P<df>\d+)\s*)?\)"
    rf"|(?P<name>{NAME_PATTERN})"
)

type Term = tuple[str, ...]  # the names of the variables that it multiplies


class Expression(NamedTuple):
    """A variable as the formula gives it. `function` is empty for a plain column."""

    function: str
    column: str
    df: int | None


class Variable(NamedTuple):
    """`encode` turns the column's values into numbers, or into a Categorical if there are `levels`."""

    column: str
    encode: Callable[[pd.Series], Any]
    levels: Sequence[Any] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A formula, applied to the rows that have a value in each of its columns."""

    formula: str
    rows: np.ndarray  # the indices of those rows
    missing_count: int
    covariates: pd.DataFrame  # floats or Categoricals, in the formula's order
    date_columns: list[str]  # These covariates are in years.
    variables: dict[str, Variable]
    terms: list[Term]
    design_info: Any  # patsy's
    clusters: Clusters | None  # of `rows`
    regression: Regression

    @property
    def row_count(self) -> int:
        return len(self.rows)

    @property
    def coefficient_names(self) -> list[str]:
        return list(self.design_info.column_names)

    def build_matrix(self, covariates: pd.DataFrame) -> np.ndarray:
        """Return the design matrix for other values of `covariates`."""
        return _build_matrix(self.design_info, _encode_variables(self.variables, covariates))

    def describe(self) -> str:
        """State the model and how its errors were made, for a caption or a methods paragraph."""
        omitted = f" ({self.missing_count:,} with a missing value left out)" if self.missing_count else ""
        sentences = [
            f"Each topic's share was regressed on {self.formula} by least squares, "
            f"over {format_count(self.row_count, 'document')}{omitted}."
        ]
        for column, values in self.covariates.items():
            if isinstance(values.dtype, pd.CategoricalDtype):
                sentences.append(f"The reference level of {column} is {format_excerpt(values.cat.categories[0])}.")
            elif column in self.date_columns:
                sentences.append(f"The unit of {column} is a year.")
        method = "robust (HC2)"
        if self.clusters is not None:
            cluster_count = format_count(self.clusters.codes.max() + 1, "cluster")
            method = f"clustered by {format_excerpt(self.clusters.column)} (CR2, {cluster_count})"
        sentences.append(
            f"Standard errors are {method} and allow for the posterior variance of the shares. Tests and 95% intervals "
            "use Satterthwaite's degrees of freedom and Hall's correction for skewness, and p-values are adjusted over "
            "the topics by Holm's method."
        )
        return " ".join(sentences)


def build_design(metadata: pd.DataFrame, formula: str, date_format: str | None, clusters: Clusters | None) -> Design:
    """Apply `formula` to `metadata`. Raise ValueError if it cannot be estimated, whatever the shares are."""
    terms, expressions = _parse_formula(formula, metadata)
    formula = escape_control_characters(" ".join(formula.split()).removeprefix("~").strip())
    columns, date_columns = {}, []
    for column in dict.fromkeys(expression.column for expression in expressions.values()):
        functions = {expression.function for expression in expressions.values() if expression.column == column}
        values = _parse_column(metadata[find_column(metadata, column, "regress on")], date_format, functions)
        if values.dtype.kind == "M":
            date_columns.append(column)
            values = _convert_to_years(values)
        columns[column] = values
    covariates = pd.DataFrame(columns).dropna()
    if covariates.empty:
        raise ValueError(f"no document has a value in every column of the formula: {_format_names(list(columns))}")
    for column, values in covariates.items():
        if values.nunique() < 2:
            raise ValueError(f"the column {format_excerpt(column)} has one value in the complete rows, so no effect")
        if isinstance(values.dtype, pd.CategoricalDtype):
            covariates[column] = values.cat.remove_unused_categories()

    variables = {
        name: _build_variable(expression, covariates[expression.column]) for name, expression in expressions.items()
    }
    data = _encode_variables(variables, covariates)
    design_info = _build_design_info(terms, variables, data)
    names = design_info.column_names
    if len(covariates) <= len(names):
        raise ValueError(
            f"the formula has {len(names)} coefficients, so it needs more documents than that, "
            f"but {len(covariates)} have a value in each of its columns"
        )
    matrix = _build_matrix(design_info, data)
    _check_rank(matrix, names)

    rows = covariates.index.to_numpy()
    # As in `by`: if the sources themselves are compared, their differences are not sampling error.
    if clusters is not None:
        is_compared = list(columns) == [str(clusters.column)] and all(
            variable.levels for variable in variables.values()
        )
        clusters = None if is_compared else Clusters(clusters.column, pd.factorize(clusters.codes[rows])[0])
    regression = Regression(matrix, np.arange(len(rows)) if clusters is None else clusters.codes)
    if all(np.isnan(regression.compute_degrees_of_freedom(contrast)) for contrast in np.eye(len(names))[1:]):
        units = "documents" if clusters is None else f"clusters in the column {format_excerpt(clusters.column)}"
        raise ValueError(
            f"there are too few {units} to give {format_excerpt(formula)} a standard error: "
            "each level that is compared, the reference level included, needs at least 2"
        )
    return Design(
        formula=formula,
        rows=rows,
        missing_count=len(metadata) - len(rows),
        covariates=covariates,
        date_columns=date_columns,
        variables=variables,
        terms=terms,
        design_info=design_info,
        clusters=clusters,
        regression=regression,
    )


def _format_names(names: Sequence[Hashable]) -> str:
    return ", ".join(map(format_excerpt, names[:MAX_LISTED_NAMES])) + (", ..." if len(names) > MAX_LISTED_NAMES else "")


def _parse_formula(formula: str, metadata: pd.DataFrame) -> tuple[list[Term], dict[str, Expression]]:
    """Return the terms, and the variables that they use by name."""
    if not isinstance(formula, str) or len(formula) > MAX_FORMULA_LENGTH:
        raise ValueError(f"the formula must be a string of at most {MAX_FORMULA_LENGTH:,} characters")
    syntax_error = ValueError(f"the formula {format_excerpt(formula)} is not valid. {SYNTAX_HELP}")
    text = formula.strip().removeprefix("~")
    matches = VARIABLE_PATTERN.finditer(text)
    # Python's parser sees only "x" and operators, and its ** has the precedence of a formula's colon.
    skeleton = " ".join(VARIABLE_PATTERN.sub(" x ", text).split())
    if not re.fullmatch(r"[x+*:() -]+", skeleton) or "**" in skeleton:
        raise syntax_error
    try:
        tree = ast.parse(skeleton.replace(":", "**"), mode="eval").body
    except SyntaxError:
        raise syntax_error from None
    if not all(isinstance(node, ast.BinOp | ast.Name) for node in ast.walk(tree) if isinstance(node, ast.expr)):
        raise syntax_error
    expressions = {}

    def expand_terms(node: ast.expr) -> list[Term]:
        if not isinstance(node, ast.BinOp):
            match = next(matches)  # Leaves are visited from left to right.
            function, df = match["function"] or "", match["df"] and int(match["df"])
            if match["name"] in ("0", "1") or (df is not None and function in ("C", "log")):
                raise syntax_error
            column = str(find_column(metadata, (match["argument"] or match["name"]).strip("`"), "regress on"))
            name = f"{function}({column}{'' if df is None else f', df={df}'})" if function else column
            expressions[name] = Expression(function, column, None if df is None else int(df))
            return [(name,)]
        left, right = expand_terms(node.left), expand_terms(node.right)
        if isinstance(node.op, ast.Sub):
            return [term for term in left if set(term) not in map(set, right)]
        terms = [] if isinstance(node.op, ast.Pow) else left + right
        if not isinstance(node.op, ast.Add):
            terms += [tuple(dict.fromkeys(first + second)) for first in left for second in right]
        distinct: dict[frozenset[str], Term] = {}
        for term in terms:
            distinct.setdefault(frozenset(term), term)
        _check_coefficient_count(len(distinct))
        return list(distinct.values())

    terms = expand_terms(tree)
    if not terms:
        raise ValueError(f"the formula {format_excerpt(formula)} has no term left")
    return terms, {name: expressions[name] for term in terms for name in term}


def _check_coefficient_count(count: int) -> None:
    if count > MAX_COEFFICIENTS:
        raise ValueError(
            f"the formula has more than {MAX_COEFFICIENTS} coefficients. Use fewer interactions, or merge rare levels"
        )


def _parse_column(values: pd.Series, date_format: str | None, functions: set[str]) -> pd.Series:
    """Return dates, floats or a Categorical, indexed from 0. Among dates and numbers, any other value is missing."""
    values = values.reset_index(drop=True)
    texts = format_values(values)
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    present = texts[~texts.str.fullmatch(parsing.MISSING_MARKER, na=True)]
    coordinates = parse_coordinates(values[present.index], present, values.name, date_format)
    if coordinates is None:
        if functions - {"", "C"}:
            raise ValueError(f"log() and splines need numbers, but the column {format_excerpt(values.name)} has labels")
        order = values.cat.codes if is_categorical else texts
    elif functions == {"C"} or (is_categorical and functions == {""} and coordinates.dtype.kind != "M"):
        # Equal values get one label, however each is written.
        texts = present[coordinates.index].groupby(coordinates).transform("first").reindex(texts.index)
        order = coordinates.reindex(texts.index)
    else:
        return (coordinates if coordinates.dtype.kind == "M" else coordinates.astype(float)).reindex(texts.index)
    return texts.astype(pd.CategoricalDtype(texts[order.sort_values().index].dropna().unique()))


def _convert_to_years(dates: pd.Series) -> pd.Series:
    days = dates.dt.day_of_year - 1 + (dates - dates.dt.normalize()) / pd.Timedelta(days=1)
    return dates.dt.year + days / (365 + dates.dt.is_leap_year)


def _build_variable(expression: Expression, values: pd.Series) -> Variable:
    function, column, df = expression
    if function == "C" or isinstance(values.dtype, pd.CategoricalDtype):
        levels = list(values.astype("category").cat.categories)
        if len(levels) > MAX_COEFFICIENTS:
            raise ValueError(
                f"the column {format_excerpt(column)} has {len(levels):,} levels, and a factor can have at most "
                f"{MAX_COEFFICIENTS}. Merge rare levels, or cluster by the column instead"
            )
        return Variable(column, partial(pd.Categorical, categories=levels), levels)
    if function == "log":
        if values.min() <= 0:
            raise ValueError(f"log() needs positive numbers, but {format_excerpt(column)} holds {values.min():g}")
        return Variable(column, np.log)
    if not function:
        return Variable(column, np.asarray)

    distinct = np.unique(values)
    if df is None:
        df = min(DEFAULT_SPLINE_DF if function == "s" else SPLINE_DEGREE, len(distinct) - 1)
    _check_coefficient_count(df)
    if not 0 < df < len(distinct):
        raise ValueError(
            f"the column {format_excerpt(column)} has {len(distinct)} values, so a spline's df must be "
            f"from 1 to {len(distinct) - 1}, not {df}"
        )
    degree = min(SPLINE_DEGREE, df)
    # Knots are at the rows' quantiles, as in R, unless ties make that basis singular.
    for sample in values, distinct:
        knots = np.quantile(sample, np.linspace(0, 1, df - degree + 2))
        encode = partial(patsy.bs, knots=knots[1:-1], degree=degree, lower_bound=knots[0], upper_bound=knots[-1])
        if np.diff(knots).all() and np.linalg.matrix_rank(encode(distinct)) == df:
            break
    return Variable(column, encode)


def _encode_variables(variables: dict[str, Variable], covariates: pd.DataFrame) -> dict[str, Any]:
    return {name: variable.encode(covariates[variable.column]) for name, variable in variables.items()}


def _build_design_info(terms: list[Term], variables: dict[str, Variable], data: dict[str, Any]) -> Any:
    for term in terms:  # patsy's time is exponential in the number of factors in a term.
        _check_coefficient_count(math.prod(len(variables[name].levels) or 1 for name in term))
    patsy_terms = [patsy.Term([patsy.LookupFactor(name) for name in term]) for term in [(), *terms]]
    (design_info,) = patsy.design_matrix_builders([patsy_terms], lambda: iter([data]), patsy.EvalEnvironment([]))
    _check_coefficient_count(len(design_info.column_names))
    return design_info


def _build_matrix(design_info: Any, data: dict[str, Any]) -> np.ndarray:
    return np.asarray(patsy.build_design_matrices([design_info], data, NA_action="raise")[0])


def _check_rank(matrix: np.ndarray, names: list[str]) -> None:
    """Raise ValueError, naming the first column that is a linear combination of earlier ones, and those."""
    norms = np.linalg.norm(matrix, axis=0)
    triangle = np.linalg.qr(matrix / np.where(norms, norms, 1), mode="r")
    is_dependent = np.abs(triangle.diagonal()) < RANK_TOLERANCE
    if not is_dependent.any():
        return
    index = int(is_dependent.argmax())
    weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
    others = [names[other] for other in np.flatnonzero(np.abs(weights) > math.sqrt(RANK_TOLERANCE))]
    cause = f"is determined by {_format_names(others)}" if others else "is 0 in every document"
    raise ValueError(f"the formula is singular: {format_excerpt(names[index])} {cause}. Remove a term, or merge levels")
