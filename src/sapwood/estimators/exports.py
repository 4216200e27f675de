"""A whole model in another language, whether it has one output or several."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sapwood.estimators.fitted import Fitted
    from sapwood.language.formula import Formula

# Besides text, each is the `to_...` method of a Formula.
FORMATS = ("text", "python", "c", "sql", "excel", "latex", "sympy")


def export(fitted: Fitted, to: str, only: str | None = None, fill: bool = False) -> str:
    """Write out the model's outputs, or `only` one. `fill` spells out what empty cells mean."""
    name, outputs = to.lower(), fitted.outputs()
    if name not in FORMATS:
        raise ValueError(f"Cannot export to {to!r}. Choose one of: {', '.join(FORMATS)}.")
    if only is not None:
        if only not in outputs:
            known = ", ".join(map(repr, outputs))
            raise ValueError(f"The model has no output {only!r}. Choose one of: {known}.")
        outputs = {only: outputs[only]}
    if fill:
        outputs = {label: fitted.encoding.filled(formula) for label, formula in outputs.items()}
    if len(outputs) == 1:
        [formula] = outputs.values()
        return _single(formula, name)
    return _several(outputs, name)


def _single(formula: Formula, to: str) -> str:
    return str(formula if to == "text" else getattr(formula, f"to_{to}")())


def _several(outputs: dict[str, Formula], to: str) -> str:
    from sapwood.language.export import expressions, source
    from sapwood.language.formula import Formula

    if to in ("python", "c"):
        return str(getattr(source, f"to_{to}")(outputs))
    texts = {label: _single(formula, to) for label, formula in outputs.items()}
    if to == "excel":  # Tabs paste into a row of cells.
        return "\t".join(texts.values())
    if to == "sql":
        return ",\n".join(
            f"{text} AS {expressions.sql_name(label)}" for label, text in texts.items()
        )
    names = {
        label: _single(Formula.variable(label), "text" if to == "sympy" else to) for label in texts
    }
    return (" \\\\\n" if to == "latex" else "\n").join(
        f"{names[k]} = {t}" for k, t in texts.items()
    )
