"""Bridge and Noble 2015: rotation-invariant detection with monogenic features.

The round window about each pixel is described by features that do not change when the image
turns. Two support vector machines (SVMs) then tell which window holds the structure.
"""

from fetometry.engines.invariant.descriptor import Descriptor, dense_descriptor
from fetometry.engines.invariant.monogenic import Monogenic, monogenic_signal

__all__ = ["Descriptor", "Monogenic", "dense_descriptor", "monogenic_signal"]
