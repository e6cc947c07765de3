"""From an export and a sheet of visits to pregnancies, and a row for each fetus at each visit."""
