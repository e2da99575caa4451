"""The report: one HTML page that tells of a graph, its data and a run, and needs no other file.

`report_data` finds the run and scores its weights. `scores`, `curves`, `error_analysis` and `setup` work out what each
section shows, and `embedding` puts pictures inline. `page` fills the Jinja templates in `resources/report` with all of
that.
"""
