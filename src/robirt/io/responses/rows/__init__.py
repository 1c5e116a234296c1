"""What the rows are: their layout and ids, and those that repeat or are no respondents."""
