"""What the product adds to the runtime's readers.

For tables, `arrow_parser` and `arrow_cells` are fast, and read Parquet and `sheets`, with what
`workbooks` and `open_document` add. `large_table` parses a big
file's numbers in `bulk`. For images, `caching_loader` uses the `image_cache` and `array_copies`.
"""
