"""Starting Ray, and running the application on it."""
