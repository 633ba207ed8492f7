"""The search for a certificate. Nothing here is trusted: the checker confirms what it finds."""
