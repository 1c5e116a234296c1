"""The draft of the codebook: all that robirt guesses from the names and answers of columns."""
