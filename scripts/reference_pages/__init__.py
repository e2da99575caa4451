"""The generated parts of the reference, a module for each page."""
