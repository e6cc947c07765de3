def node() -> None:
    """x"""
