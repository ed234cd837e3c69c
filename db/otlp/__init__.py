"""OpenTelemetry traces, as the tool calls of agents."""
