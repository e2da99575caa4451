"""The Study tab (`page`) with its `table` of trials, and the Charts tab beside it (`charts_page`)."""
