def review():
    pass
