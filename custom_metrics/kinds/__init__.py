"""The kinds that a YAML can name under `kind:`. Each file registers one, with its variants."""

import pkgutil
from importlib import import_module

from custom_metrics.kinds.base import KINDS, Kind

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["KINDS", "Kind"]
