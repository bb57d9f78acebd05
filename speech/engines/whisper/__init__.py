"""Whisper: what both of its engines share, with one folder for each inference library."""
