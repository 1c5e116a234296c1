"""Simulated items, responses and aberrant behaviours."""
