"""Item tables, from this program and others, and what the user declares about items."""
