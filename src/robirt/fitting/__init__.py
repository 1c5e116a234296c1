"""Marginal maximum likelihood for the items, alone or together with the mixture."""
