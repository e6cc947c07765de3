"""Many files: finding them, measuring them in isolated workers, and resumable output."""
