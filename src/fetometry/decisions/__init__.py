"""What people corrected, and its store."""
