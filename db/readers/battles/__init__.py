"""Tables to battles."""
