"""Reading fits back: saved JSON, and the pickles of version 0.1.0."""
