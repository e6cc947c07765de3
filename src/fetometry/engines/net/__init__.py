"""The default engine: one small network that recognises the plane and outlines it."""
