"""Item tables, from this program and others."""
