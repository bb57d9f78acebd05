"""Text as recognizers write it: scripts, spellings, words and languages."""
