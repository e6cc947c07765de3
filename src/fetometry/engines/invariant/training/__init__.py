"""Training the invariant engine. Measuring never imports this.

Start at `recipe`. A *visit* is one look at one randomly augmented copy of a scan. To *mine* is to
search scans with the model so far, and to keep the wrong windows that it likes as negatives.
"""
