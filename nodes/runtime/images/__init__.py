"""Reading images. It needs Pillow, so a model without images must not import its modules.

`discovery` finds sets of them in `folders`, NumPy `arrays` and `idx` files. `reading` turns a set into columns with a
`loader`, which uses `decoding`. That gets a file's values from `opening` or, where Pillow would lose some, from
`rasters`. `new_images` reads images for a fitted model, and `in_memory` those of a program.
"""
