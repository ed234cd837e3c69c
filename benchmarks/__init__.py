"""rlboard beside its peers, on the same simulated input. See docs/performance.md."""
