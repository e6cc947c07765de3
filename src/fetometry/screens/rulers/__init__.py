"""A screen's depth ruler: its ticks, their pitch, and the unit that they stand for."""
