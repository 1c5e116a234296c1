"""What is fitted, as frozen values: items and their population, attention and times."""
