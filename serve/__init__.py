"""The HTTP and WebSocket side: one thin adapter for each wire protocol."""
