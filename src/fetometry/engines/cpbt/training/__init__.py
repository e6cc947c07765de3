"""Training the boosting-tree engine. Measuring never imports this.

Start at `recipe`. A *visit* is one look at one randomly augmented copy of a scan, and the amount
of training is counted in visits.
"""
