"""Self-contained Python and C functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from sapwood.language.export.readings import C_MONTH, PYTHON_HELPERS, in_c, in_python
from sapwood.language.export.templates import code, repeats
from sapwood.language.formula import Formula
from sapwood.language.nodes import Leaf, Variable, fold
from sapwood.language.operators import Operator
from sapwood.language.readings import Reading
from sapwood.language.writing import Text, call, signed

_MAX_NESTING = 25  # operators in one statement; C promises 63 levels of brackets, Python 200
_POSIX = "#define _XOPEN_SOURCE 600 /* for j0 and j1 */"
_READ_COLUMNS = '''def _cells(column):
    """A time is what the clock showed in its zone, and a duration is in seconds."""
    if getattr(getattr(column, "dtype", None), "time_zone", None):  # polars
        column = column.to_list()
    elif getattr(getattr(column, "type", None), "tz", None):  # Arrow
        column = column.to_pylist()
    elif hasattr(getattr(column, "array", None), "start_time"):  # pandas' periods
        column = column.dt.start_time
    cells = np.asarray(column)
    cells = cells.astype(object) if cells.dtype.kind == "T" else cells
    return cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells


def _read(X):
    """Return the number of rows, and the columns: a frame's by name, an array's by position."""
    names = X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ())
    if any({by_name} for name in names):
        return len(X), {{k: _cells(X[name]) for name, k in COLUMNS.items()}}
    array = np.where(X.mask, None, X) if np.ma.is_masked(X) else np.asarray(X)
    if array.dtype.kind == "U":  # NumPy has made text of the numbers beside the labels.
        array = np.asarray(X, dtype=object)
    if array.ndim != 2 or array.shape[1] < {width}:
        raise ValueError(f"X has the shape {{array.shape}}. Give a frame, or {width} columns.")
    return len(array), _cells(array).T
'''


class _Value(NamedTuple):
    text: Text
    nesting: int
    varies: bool


def to_python(outputs: Mapping[str, Formula]) -> str:
    """Return a module that defines `formula(X)`, from a table to one value for each row.

    With several outputs, which share their `columns`, it returns a column for each.
    """
    inputs = inputs_of(outputs)
    names: dict[Variable | Reading, str] = {}
    reads = []
    for number, (leaf, k) in enumerate(inputs.items()):
        if isinstance(leaf, Reading):
            names[leaf], value = f"r{number}", in_python(leaf, f"X[{k}]")
        else:
            names[leaf], value = f"x{k}", f"np.asarray(X[{k}], dtype=np.float64)"
        reads.append(f"    {names[leaf]} = {value}  # {leaf.name!r}")
    steps: list[str] = []
    results = []
    expressions = statements(outputs.values(), "python", _writer(names), steps)
    for formula, result in zip(outputs.values(), expressions, strict=True):
        is_fresh = formula.variables and formula.size > 1  # neither a scalar nor a view of X
        results.append(result if is_fresh else f"np.full(rows, {result})")
    if len(results) > 1:
        listed = [f"            {r},  # {n!r}\n" for n, r in zip(outputs, results, strict=True)]
        results = [f"np.column_stack([\n{''.join(listed)}        ])"]
    lines = [
        *(["import scipy.special"] if _calls(outputs, "python", "scipy.special.") else []),
        *python_header(outputs, inputs),
        "def formula(X):",
        "    rows, X = _read(X)",
        *reads,
        '    with np.errstate(all="ignore"):',
        *(f"        {step}" for step in steps),
        f"        return {results[0]}\n",
    ]
    return "\n".join(lines)


def python_header(
    outputs: Mapping[str, Formula], inputs: Mapping[Variable | Reading, int]
) -> list[str]:
    """Return the lines that define how to read a table."""
    columns = next(iter(outputs.values())).columns
    positions = {leaf.name: k for leaf, k in inputs.items()}
    # A model that was fitted to an array reads a frame with other names as an array.
    by_name = "name in COLUMNS" if columns[:1] in ((), ("x0",)) else "isinstance(name, str)"
    calls = "".join(in_python(leaf, "") for leaf in inputs if isinstance(leaf, Reading))
    return [
        "import numpy as np\n",
        f"COLUMNS = {positions!r}  # with their positions in an array\n\n",
        _READ_COLUMNS.format(by_name=by_name, width=len(columns)) + "\n",
        *(f"{helper}\n" for name, helper in PYTHON_HELPERS.items() if name in calls),
    ]


def to_c(outputs: Mapping[str, Formula]) -> str:
    """Return C99 source that defines `double formula(const double *x)`, for one row.

    With several outputs it defines `void formulas(const double *x, double *out)`.
    """
    inputs = inputs_of(outputs)
    readings: dict[str, list[Reading]] = {leaf.name: [] for leaf in inputs}
    for leaf in inputs:
        readings[leaf.name] += [leaf] if isinstance(leaf, Reading) else []
    names, comments, steps = {}, {}, []
    for number, (leaf, k) in enumerate(inputs.items()):
        labels = sorted({k for r in readings[leaf.name] for k in r.labels if isinstance(k, str)})
        comments[k] = (
            f"/* x[{k}]: {c_comment(leaf.name)}{_c_coding(readings[leaf.name], labels)} */"
        )
        names[leaf] = f"r{number}" if isinstance(leaf, Reading) else f"x[{k}]"
        if isinstance(leaf, Reading):
            steps.append(f"r{number} = {in_c(leaf, f'x[{k}]', labels)}")
    results = statements(outputs.values(), "c", _writer(names), steps)
    head, ends = "double formula(const double *x)", [f"return {results[0]};"]
    if len(results) > 1:
        head = "void formulas(const double *x, double *out)"
        ends = [
            f"out[{k}] = {result}; /* {c_comment(name)} */"
            for k, (name, result) in enumerate(zip(outputs, results, strict=True))
        ]
    has_month = any(isinstance(leaf, Reading) and leaf.kind == "month" for leaf in inputs)
    lines = [
        *([_POSIX] if _calls(outputs, "c", "j0(", "j1(") else []),
        "#include <math.h>\n",
        *([C_MONTH] if has_month else []),
        *comments.values(),
        f"{head}\n{{",
        *([] if inputs else ["    (void)x;"]),
        *(f"    const double {step};" for step in steps),
        *(f"    {end}" for end in ends),
        "}\n",
    ]
    return "\n".join(lines)


def _calls(outputs: Mapping[str, Formula], target: str, *starts: str) -> bool:
    """Whether the form of some operator starts with one of these texts."""
    nodes = (node for formula in outputs.values() for node in formula.nodes)
    return any(
        isinstance(n, Operator) and n.forms.get(target, "").startswith(starts) for n in nodes
    )


def inputs_of(outputs: Mapping[str, Formula]) -> dict[Variable | Reading, int]:
    """Return the variables and readings with the positions of their columns, in that order."""
    positions = {name: k for k, name in enumerate(next(iter(outputs.values())).columns)}
    nodes = (node for formula in outputs.values() for node in formula.nodes)
    leaves = {n: positions[n.name] for n in nodes if isinstance(n, Variable | Reading)}
    return dict(sorted(leaves.items(), key=lambda item: item[1]))


def _c_coding(readings: list[Reading], labels: list[str]) -> str:
    """Say how a column that is not simply numbers is passed as a double."""
    codes = "".join(f", {code} for {c_comment(label)}" for code, label in enumerate(labels))
    if labels:
        codes += ", -1 for any other label"
    elif any(reading.needs == "date" for reading in readings):
        codes = ", in days since 1970-01-01"
    return f"{codes}, NAN if empty" if readings else ""


def c_comment(name: str) -> str:
    """Quote a name so that it holds no comment mark, trigraph or line break."""
    return ascii(name).replace("*", r"\x2a").replace("?", r"\x3f")


def _writer(names: Mapping[Variable | Reading, str]) -> Callable[[Leaf], str]:
    return lambda leaf: repr(leaf) if isinstance(leaf, float) else names[leaf]


def statements(
    formulas: Iterable[Formula], target: str, write: Callable[[Leaf], str], steps: list[str]
) -> list[str]:
    """Return an expression for each formula. What is deep or used twice gets a name in `steps`."""
    parts: dict[tuple[Any, ...], int] = {}  # each distinct one: its root, then its arguments

    def number(node: Leaf | Operator, *arguments: int) -> int:
        text = None if isinstance(node, Operator) else write(node)  # Equal numbers may differ.
        return parts.setdefault((node, text, *arguments), len(parts))

    roots = [fold(formula.nodes, number, number) for formula in formulas]
    uses = Counter([*roots, *(argument for part in parts for argument in part[2:])])
    values: list[_Value] = []

    def name(place: int) -> None:
        steps.append(f"t{len(steps)} = {values[place].text}")
        values[place] = _Value(Text((f"t{len(steps) - 1}",)), 0, values[place].varies)

    for node, written, *places in parts:
        if not isinstance(node, Operator):
            values.append(_Value(signed(written), 0, not isinstance(node, float)))
            continue
        for k, place in enumerate(places):
            if values[place].nesting >= (1 if repeats(node, target, k) else _MAX_NESTING):
                name(place)
        texts = [values[place].text for place in places]
        varies = any(values[place].varies for place in places)
        if target == "python" and node.name == "div" and not varies:
            text = call("np.divide", *texts)  # Python's own floats raise on division by zero
        else:
            text = code(node, target, texts)
        values.append(_Value(text, 1 + max(values[place].nesting for place in places), varies))
        if uses[len(values) - 1] > 1:
            name(len(values) - 1)
    return [str(values[root].text) for root in roots]
