"""What the menus, the keys and the command palette do."""
