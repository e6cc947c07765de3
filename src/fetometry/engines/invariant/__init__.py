"""Bridge and Noble 2015: rotation-invariant detection with monogenic features."""

from fetometry.engines.invariant.descriptor import Descriptor, dense_descriptor
from fetometry.engines.invariant.monogenic import Monogenic, monogenic_signal

__all__ = ["Descriptor", "Monogenic", "dense_descriptor", "monogenic_signal"]
