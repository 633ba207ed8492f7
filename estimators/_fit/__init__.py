"""The ways in: arrays, streams and Dask, each through a summary to a fit."""
