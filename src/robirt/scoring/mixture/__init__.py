"""The default estimator: a mixture of attentive and careless responding (docs/mixture.md).

It works in two steps. The first weighs the hypotheses about a respondent's attention, allowing for
honest styles (``evidence.py``). The second scores under each with the plain items (``lapses.py``).
"""
