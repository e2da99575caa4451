"""Reading images. It needs Pillow, so a model without images must not import its modules.

`discovery` finds sets of them in `folders`, NumPy `arrays` and `idx` files. `reading` turns a set into columns with a
`loader`, which uses `decoding`. `new_images` reads them for a fitted model, and `in_memory` those of a program.
"""
