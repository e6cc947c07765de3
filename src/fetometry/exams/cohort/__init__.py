"""From an export and a sheet of visits to pregnancies, and to a row for each fetus at each visit."""
