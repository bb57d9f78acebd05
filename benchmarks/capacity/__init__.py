"""How many live callers a speech server holds."""
