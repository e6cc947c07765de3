"""Whole screens in the manner of many makes, from memory, with their right answers.

They share no drawing code with the sorters' training examples.
"""
