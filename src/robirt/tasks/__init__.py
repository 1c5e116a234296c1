"""The public functions. Each loads the data, fits what is missing, and runs the blocks."""
