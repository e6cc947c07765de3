"""A chart's equations: arithmetic on the age, which is read as data and never run as code."""

import ast
from dataclasses import dataclass
from typing import Self

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.model.units import DAYS_PER_WEEK

_LONGEST_EQUATION = 500
_AGES = {"t": 1, "d": DAYS_PER_WEEK}
"""Each name for the age, with how many of it make a week."""
_FUNCTIONS: dict[str, np.ufunc] = {"exp": np.exp, "ln": np.log, "log10": np.log10, "sqrt": np.sqrt}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_AS_PYTHON = str.maketrans(
    {
        "^": "**",
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{SUPERSCRIPT TWO}": "**2",
        "\N{SUPERSCRIPT THREE}": "**3",
    }
)
"""Equations are pasted from papers."""
_ALLOWED = "An equation has numbers, t (weeks), d (days), + - * / ^, exp, ln, log10 and sqrt."


class BadEquation(ValueError):
    """Its message says what to change."""


Step = float | str | np.ufunc
"""A number, a name for the age, or a function of the values before it."""


def _steps(node: ast.expr) -> list[Step]:
    """In the order in which a calculator would take them."""
    match node:
        case ast.Constant(int() | float() as number):
            return [float(number)]
        case ast.Name(name) if name in _AGES:
            return [name]
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            return [*_steps(operand), _OPERATORS[type(operator)]]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return [*_steps(left), *_steps(right), _OPERATORS[type(operator)]]
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            return [*_steps(argument), _FUNCTIONS[name]]
    raise BadEquation(f"{ast.unparse(node)!r} cannot be read. {_ALLOWED}")


@dataclass(frozen=True, slots=True)
class Equation:
    """A function of the age in weeks.

    >>> print(Equation.of("2*t^2 + d")(np.array([10.0])))
    [270.]
    """

    steps: tuple[Step, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        """Raises `BadEquation` for anything but arithmetic."""
        if len(text) > _LONGEST_EQUATION:
            raise BadEquation(f"An equation may have up to {_LONGEST_EQUATION} characters.")
        plain = " ".join(text.split()).translate(_AS_PYTHON)
        try:
            return cls(tuple(_steps(ast.parse(plain, mode="eval").body)))
        except (SyntaxError, OverflowError, RecursionError) as error:
            raise BadEquation(f"{text!r} cannot be read. {_ALLOWED}") from error

    def __call__(self, weeks: Floats) -> Floats:
        values: list[Floats | float] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, float):
                    values.append(step)
                elif isinstance(step, str):
                    values.append(weeks if _AGES[step] == 1 else weeks * _AGES[step])
                elif step.nin == 1:
                    values[-1] = step(values[-1])
                else:
                    right = values.pop()
                    values[-1] = step(values[-1], right)
            # Adding the ages gives a constant their shape, and their NaNs.
            return values.pop() + 0 * weeks
