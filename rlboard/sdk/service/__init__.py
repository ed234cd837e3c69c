"""The learning service: it records an agent's tool calls and learns which tool to call."""
