"""Estimators of one trait from the answers to its items."""
