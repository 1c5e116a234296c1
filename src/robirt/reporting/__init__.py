"""The HTML report and the Matplotlib plots."""
