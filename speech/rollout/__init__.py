"""Changing the profiles of a running server, and knowing whether it went well."""
