"""Which rows some weights have met.

`row_keys` hashes rows, `row_history` keeps the hashes, and `learned` looks samples up in them.
"""
