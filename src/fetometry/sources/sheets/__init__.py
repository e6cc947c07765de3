"""A sheet of visits, read as people keep it. Each sheet, column and cell is used or listed."""
