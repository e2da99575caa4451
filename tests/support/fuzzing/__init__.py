"""Giving our readers spoiled files, and going on with whatever they accept as a user would.

Each fuzzer takes a seeded generator and the folder of valid files. It returns if all went through, and may raise a
GradwireError. Anything else is a fault.
"""
