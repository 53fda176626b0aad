"""Policy search from a single sample path: the library behind the course."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
