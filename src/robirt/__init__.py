"""Trustworthy test and survey scores when some people answer carelessly, guess or cheat.

The public names are listed in ``__init__.pyi`` and load on first use, which keeps start-up quick.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
