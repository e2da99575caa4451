"""Runs on a Dask cluster. The data goes there prepared, and the runs come back."""
