"""Which columns are the items, and what the others are for."""
