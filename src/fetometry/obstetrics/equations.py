"""A chart's equations: arithmetic on the age, which is read as data and never run as code."""

import ast
from dataclasses import dataclass
from typing import Self

import numpy as np

from fetometry.model.geometry import Floats

DAYS_PER_WEEK = 7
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
_ALLOWED = "An equation has numbers, t (weeks), d (days), + - * / ^, exp, ln, log10 and sqrt."


class BadEquation(ValueError):
    """Its message says what to change."""


def _value(node: ast.expr, weeks: Floats) -> Floats:
    match node:
        case ast.Constant(int() | float() as number):
            return np.asarray(float(number))
        case ast.Name(name) if name in _AGES:
            return weeks * _AGES[name]
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            function, arguments = _OPERATORS[type(operator)], [operand]
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            function, arguments = _OPERATORS[type(operator)], [left, right]
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            function, arguments = _FUNCTIONS[name], [argument]
        case _:
            raise BadEquation(f"{ast.unparse(node)!r} cannot be read. {_ALLOWED}")
    result: Floats = function(*(_value(argument, weeks) for argument in arguments))
    return result


@dataclass(frozen=True, slots=True)
class Equation:
    """A function of the age in weeks.

    >>> print(Equation.of("2*t^2 + d")(np.array([10.0])))
    [270.]
    """

    tree: ast.expr

    @classmethod
    def of(cls, text: str) -> Self:
        """Raises `BadEquation` for anything but arithmetic."""
        if len(text) > _LONGEST_EQUATION:
            raise BadEquation(f"An equation may have up to {_LONGEST_EQUATION} characters.")
        plain = " ".join(text.split()).replace("^", "**").replace("\N{MINUS SIGN}", "-")
        try:
            equation = cls(ast.parse(plain, mode="eval").body)
            equation(np.ones(1))
        except (SyntaxError, OverflowError, RecursionError) as error:
            raise BadEquation(f"{text!r} cannot be read. {_ALLOWED}") from error
        return equation

    def __call__(self, weeks: Floats) -> Floats:
        with np.errstate(all="ignore"):
            # Adding the ages gives a constant their shape, and their NaNs.
            return _value(self.tree, weeks) + 0 * weeks
