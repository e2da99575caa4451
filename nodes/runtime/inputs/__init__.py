"""The input kinds, one a file."""
