"""Gradwire in the desktop's menu, and its files opened by a double click.

`shortcut` adds and removes the entry through `linux`, `macos` or `windows`, which share `entry` and `icon`. The entry
runs `start`, on Windows by way of `windows_start`. `windows_link` writes the Start menu's file.
"""
