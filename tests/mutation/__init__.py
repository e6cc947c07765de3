"""`make mutate`: change the code in one small way at a time, and see whether a test notices."""
