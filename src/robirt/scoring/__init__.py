"""Classical and weighted estimators, of one trait or several, and the mixture."""
