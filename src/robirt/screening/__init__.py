"""Statistics that tell who answered oddly, one file per family, and the flag that joins them."""
