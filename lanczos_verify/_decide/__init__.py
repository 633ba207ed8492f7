"""Proving or refuting a statement. Searches use floats and luck; a verdict rests on exact or ball arithmetic."""
