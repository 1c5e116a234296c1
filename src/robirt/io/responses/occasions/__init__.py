"""Repeated measures, as a row for each respondent and occasion."""
