"""Give the YAML its classes, also from a clone that was never installed."""

import importlib.util
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1] / "custom_metrics" / "__init__.py"

# By location and not through sys.path, where the clone's other folders would shadow the user's.
if "custom_metrics" not in sys.modules and _PACKAGE.exists():
    _spec = importlib.util.spec_from_file_location("custom_metrics", _PACKAGE)
    assert _spec and _spec.loader
    sys.modules["custom_metrics"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["custom_metrics"])

from custom_metrics.harness import FinalAnswerGroup, FinalAnswerTask  # noqa: E402

__all__ = ["FinalAnswerTask", "FinalAnswerGroup"]
