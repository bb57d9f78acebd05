"""The Ray side: session actors, their directory and the transcriber pool."""
