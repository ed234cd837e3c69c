"""An agent's tables, in the layout of the FCCS agent."""
