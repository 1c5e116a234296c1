"""Which columns are items. ``items.py`` decides, from their profiles and purposes."""
