"""The top of the editor, which puts the other packages together.

`application` starts Qt, `window` builds and connects one window's parts, and `window_manager` keeps the open windows.
`menus` turns actions into menus and the command palette, `keymap` and `keys_dialog` give them keys, and `safety` keeps
the user's work through crashes.
"""
