"""The lognormal model of response times, with rapid guesses beside it."""
