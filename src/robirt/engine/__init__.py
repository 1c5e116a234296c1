"""Curve tables, the kernels that add up their rows, and the running of blocks of respondents."""
