"""The checker of certificates: all that a verdict of `holds` asks you to trust.

It imports nothing from the rest of the package. It reads the statement with its own parser, and brings averages to a
normal form of its own, without y, where the language's has no score. So a fault in either algebra shows as a rejection.
"""
