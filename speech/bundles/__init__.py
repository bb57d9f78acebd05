"""A session's record: written as it goes, and enough to run it again."""
