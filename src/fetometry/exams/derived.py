"""The Doppler values that follow from others."""

from statistics import fmean

from fetometry.exams.choice import Choice
from fetometry.exams.exam import Pooled
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.units import Flow

ONE_UTERINE_ARTERY = NoticeKind(
    "one-uterine-artery",
    "Only one uterine artery has a PI. The chart is for the mean of both, so there is no centile.",
)
_UTERINE_SIDES = ("UtA_left_PI", "UtA_right_PI")
_RI_WITHOUT_FLOW = 1


def _derive(choice: Choice, name: str, value: float, inputs: list[Pooled]) -> None:
    """It replaces a reported value, which may be an older one, but not a typed one."""
    given = choice.values.get(name)
    if given and given.source == Source.TYPED:
        choice.reported.append(Observation(name, value, inputs[0].source))
        return
    if given and round(given.value, 2) != round(value, 2):
        choice.reported.append(Observation(name, given.value, given.source))
    choice.replace(name, Pooled(value, inputs[0].source, is_derived=True))


def _derive_flow(choice: Choice, ri: Pooled) -> None:
    """RI is (peak - end) / peak. A flow that is stated comes first."""
    flow = Flow.PRESENT
    if ri.value == _RI_WITHOUT_FLOW:
        flow = Flow.ABSENT
    elif ri.value > _RI_WITHOUT_FLOW:
        flow = Flow.REVERSED
    stated = choice.values.get("UA_EDF")
    if stated is None:
        choice.replace("UA_EDF", Pooled(flow.value, ri.source, is_derived=True))
    elif flow > stated.value:
        choice.reported.append(Observation("UA_EDF", flow.value, ri.source))


def add_derived(choice: Choice) -> None:
    values = choice.values
    if "MCA_PI" in values and "UA_PI" in values:
        cerebral, umbilical = values["MCA_PI"], values["UA_PI"]
        _derive(choice, "CPR", cerebral.value / umbilical.value, [cerebral, umbilical])
    if "UA_RI" in values:
        _derive_flow(choice, values["UA_RI"])
    sides = [values[name] for name in _UTERINE_SIDES if name in values]
    if len(sides) == len(_UTERINE_SIDES):
        _derive(choice, "UtA_PI", fmean(side.value for side in sides), sides)
    elif sides and "UtA_PI" not in values:
        choice.notices.append(ONE_UTERINE_ARTERY())
