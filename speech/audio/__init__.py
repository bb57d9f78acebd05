"""From bytes on the wire or in a file to one clean mono stream."""
