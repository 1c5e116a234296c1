"""Item bias between groups, with each group's carelessness allowed for."""
