"""Numerical tools that know nothing of priors."""
