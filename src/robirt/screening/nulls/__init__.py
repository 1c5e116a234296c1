"""What the statistics look like among honest respondents: their null distributions."""
