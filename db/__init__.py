"""Everything that touches disk or SQL."""
