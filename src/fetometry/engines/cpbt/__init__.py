"""Carneiro et al. 2007: the constrained probabilistic boosting tree."""
