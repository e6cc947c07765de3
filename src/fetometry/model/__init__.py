"""What the whole product speaks of: anatomy, shapes, quantities and records."""
