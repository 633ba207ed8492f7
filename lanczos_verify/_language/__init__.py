"""One language for the Gaussian channel: its names, its parser and its algebra."""
