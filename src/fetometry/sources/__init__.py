"""Records, scanners' reports, sheets and typed values, as observations and dating claims."""
