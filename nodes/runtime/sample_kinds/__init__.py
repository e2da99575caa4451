"""Sample kinds: how a model's rows become samples, and all that follows from that.

`base` has the interface, as it is for samples that stand alone, and `series` what differs for a forecast's windows.
`registry` gives a schema's kind. `validation` checks the fields of a stored schema.
"""
