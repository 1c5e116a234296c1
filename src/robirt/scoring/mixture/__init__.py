"""The mixture estimator: each respondent has a latent way of responding, besides their traits."""
