"""The speech library: everything that needs neither Ray nor HTTP."""
