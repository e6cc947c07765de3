"""Engines: a frame in, shapes out. They know nothing of scan files or millimetres."""
