"""What stands between a final and an action that cannot be undone."""
