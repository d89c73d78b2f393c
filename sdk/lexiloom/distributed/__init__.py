"""Dask, as an executor that is passed down. No layer below knows of it."""
