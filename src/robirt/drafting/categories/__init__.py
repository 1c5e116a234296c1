"""Each item's categories and missing codes. ``coding.py`` joins the steps."""
