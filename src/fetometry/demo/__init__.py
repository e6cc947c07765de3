"""Simulated exams, written as a scanner would write them."""
