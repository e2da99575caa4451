"""The page on which images are labelled.

`page` joins the `grid` of images, which `tiles` paints from `thumbnails`, the `class_list`, and the `train_box`.
`shelves` says which images each tab has.
"""
