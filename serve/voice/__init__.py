"""Audio out: the agent's own voice, as chat completions."""
