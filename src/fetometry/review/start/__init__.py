"""The start page, from which exports are opened with no terminal, and its desktop launcher."""
