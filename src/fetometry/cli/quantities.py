"""An option for each entry in the table of quantities, such as `--hc`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated

from typer import Option

from fetometry.cli.options import number
from fetometry.model.quantities import QUANTITIES, Quantity

Command = Callable[..., None]


def _parameter(quantity: Quantity) -> inspect.Parameter:
    option = Option(
        quantity.option,
        metavar=quantity.unit.symbol.upper() or "X",
        help=f"{quantity.title}, as measured elsewhere.",
    )
    return inspect.Parameter(
        quantity.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[str | None, option],
    )


def with_quantity_options(after: str) -> Callable[[Command], Command]:
    """Typer reads a command's signature, so the options take the place of its `**typed` there."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = []
        for parameter in signature.parameters.values():
            if parameter.kind != parameter.VAR_KEYWORD:
                parameters.append(parameter)
            if parameter.name == after:
                parameters += map(_parameter, QUANTITIES.values())
        vars(command)["__signature__"] = signature.replace(parameters=parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _value(text: str, quantity: Quantity) -> float:
    """In the quantity's unit, unless it ends in another."""
    text = text.strip().lower()
    units = [unit for unit in quantity.unit.factors if unit.isalpha() and text.endswith(unit)]
    if not units:
        return number(text)
    unit = max(units, key=len)
    return number(text.removesuffix(unit)) * quantity.unit.factors[unit]


def typed_values(typed: Mapping[str, str | None]) -> dict[str, float]:
    """By quantity, from what Typer passes for those options."""
    texts = {name: typed.get(quantity.keyword) for name, quantity in QUANTITIES.items()}
    return {name: _value(text, QUANTITIES[name]) for name, text in texts.items() if text}
