"""Correlated traits and cross-loadings, on the one-dimensional curves.

An item sees the traits only through their projection on its direction, so its curves are functions
of that one number.
"""
