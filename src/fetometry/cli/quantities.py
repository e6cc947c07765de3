"""An option for each entry in the table of quantities, such as `--hc`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated

from typer import Option

from fetometry.cli.options import number
from fetometry.model.errors import UsageError
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity

Command = Callable[..., None]


def _parameter(quantity: Quantity) -> inspect.Parameter:
    unit = "Xcm|Xmm" if quantity.usual_mm else quantity.unit.symbol.upper()
    option = Option(
        quantity.option,
        *filter(None, [quantity.other_option]),
        metavar="|".join(quantity.unit.usual_words) or unit or "X",
        help=f"{quantity.title}, as measured elsewhere.",
    )
    return inspect.Parameter(
        quantity.keyword,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[list[str] | None, option],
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


def _value(text: str, quantity: Quantity) -> float | str:
    """In the quantity's unit, unless it ends in another."""
    text = text.strip().lower()
    if quantity.unit.words:
        return text
    if unit := quantity.unit.ending(text):
        return number(text.removesuffix(unit)) * quantity.unit.factors[unit]
    if quantity.needs_unit(number(text)):
        raise UsageError(f"{quantity.option} {text} needs its unit: write {text}cm or {text}mm.")
    return number(text)


def typed_values(typed: Mapping[str, list[str] | None]) -> dict[str, float | str]:
    """By quantity, from what Typer passes for those options."""
    values = {}
    for name, quantity in QUANTITIES.items():
        texts = [text for text in typed.get(quantity.keyword) or () if text]
        if len(set(texts)) > 1:
            raise UsageError(f"{quantity.option} is given twice. Give the one value that counts.")
        if texts:
            values[name] = _value(texts[0], quantity)
    return values
