"""Data with one row per answer."""
