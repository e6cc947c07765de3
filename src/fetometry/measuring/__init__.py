"""The one path from a source to results: read, scale, detect, check, apply decisions."""
