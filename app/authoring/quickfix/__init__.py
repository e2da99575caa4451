"""Where a problem comes from, and the edits that remove it."""
