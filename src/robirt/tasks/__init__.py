"""The public functions. Each loads and checks the data, fits what is missing, and runs the blocks."""
