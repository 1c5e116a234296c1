"""Conclusions from a fitted model: about groups, covariates, items and change."""
