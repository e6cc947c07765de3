"""Results to exams: grouping, choosing views, pooling and assessing."""
