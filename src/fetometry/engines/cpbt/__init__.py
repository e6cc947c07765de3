"""Carneiro et al. 2007: the constrained probabilistic boosting tree.

A *hypothesis* is one place, size and angle at which the anatomy may lie. A frame is measured in
two stages:

1. `search` scores a coarse grid of hypotheses (`grids`, `regions`) with a boosting tree (`tree`,
   `haar`), and keeps the best ten.
2. `finishing` moves each onto the anatomy (`poses`, `surroundings`), and picks the likeliest. A
   bone's two ends are judged as well (`ends`). As published, a second tree does this stage.

`model` holds what was trained, and `engine` measures or refuses with it. Start reading there.
"""
