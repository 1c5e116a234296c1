"""Figures for a population, by latent regression: means, slopes, correlations and draws."""
