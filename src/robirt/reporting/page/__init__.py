"""The report's HTML page, and the data that its scripts in ``assets/`` draw."""
