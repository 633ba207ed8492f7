"""Integrals, sums and limits in closed form. SymPy's answer is a guess until ball arithmetic agrees with it."""
