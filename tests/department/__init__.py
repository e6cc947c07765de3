"""A simulated department: pregnancies whose truth is known, written down with people's slips."""
