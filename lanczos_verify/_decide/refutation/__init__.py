"""The search for a counterexample in floats, and its confirmation in ball arithmetic."""
