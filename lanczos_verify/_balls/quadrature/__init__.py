"""Rigorous integration of a density that is given as a formula."""
