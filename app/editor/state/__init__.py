"""What a window knows: its document, its run, its study and the user's preferences."""
