"""Where pages get their answers."""
