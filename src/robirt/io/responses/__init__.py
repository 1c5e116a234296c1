"""From a table or an array to checked `Responses`.

``loading.py`` makes a `Request` of the options. ``rows/`` opens the table, and ``columns/`` finds
the items. ``wide.py`` or ``long/`` reads them, with their ``times/`` and other ``evidence/``.
``scheme.py`` then settles the coding, and gives each batch as a `Dataset`.
"""
