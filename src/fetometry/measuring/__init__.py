"""Shapes to measurements or refusals, for a frame and for a clip."""
