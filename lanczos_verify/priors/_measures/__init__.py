"""The few kinds of measure from which every prior is built."""
