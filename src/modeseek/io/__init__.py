"""Files to arrays and back. A write either completes or leaves nothing behind."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
