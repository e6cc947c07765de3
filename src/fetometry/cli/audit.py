def audit() -> None:
    """x"""
