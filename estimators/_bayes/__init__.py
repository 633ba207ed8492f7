"""The methods that fit a prior, and the fit that they return."""
