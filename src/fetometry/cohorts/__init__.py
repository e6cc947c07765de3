"""Many visits: matched to their scans, linked into pregnancies, and compared by operator."""
