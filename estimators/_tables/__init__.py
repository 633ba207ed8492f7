"""Tables on disk, read and written a batch at a time."""
