"""Change between two occasions, of each respondent and of the group."""
