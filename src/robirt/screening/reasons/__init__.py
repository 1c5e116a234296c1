"""Why a respondent is flagged: in plain words, with its numbers and the answers that it names."""
