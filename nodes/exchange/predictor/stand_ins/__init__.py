"""In the predictor, each definition here replaces the one of its name in our module of the same name.

`gathering` lists those modules. Whatever is not replaced is copied from them.
"""
