"""Values, integrals, sums and signs of any SymPy formula, by ball arithmetic and with no closed form from SymPy."""
