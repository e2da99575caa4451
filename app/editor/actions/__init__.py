"""What the menus, the keys and the command palette do.

`action` defines the record of one action, and `context` what it is given to work with. `catalog` lists all actions by
menu, with the help of `canvas_actions` and `window_actions`. Each other module carries out the actions of one subject.
"""
