"""The largest input that robirt accepts. ``docs/files.md`` states the same figures."""

MAX_ITEMS = 50_000
MAX_CATEGORIES = 120  # codes are held in one signed byte
MAX_SLOPE = 100.0
MAX_THETA = 50.0
