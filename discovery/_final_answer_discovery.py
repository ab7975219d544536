"""Show the pack's tasks to lm-eval, which does not yet read the `lm_eval.tasks` entry point.

final_answer.pth imports this when Python starts, so it loads nothing until lm-eval is imported.
FINAL_ANSWER_NO_DISCOVERY=1 turns it off.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would slow the start of every program
if TYPE_CHECKING:
    from typing import Any


def _extend(manager: "Any") -> None:
    import functools
    import inspect

    original = manager.__init__
    signature = inspect.signature(original)

    @functools.wraps(original)
    def __init__(*args: "Any", **kwargs: "Any") -> None:
        call = signature.bind(*args, **kwargs)
        given = call.arguments.get("include_path") or []
        paths = list(given) if isinstance(given, list | tuple) else [given]
        has_clone = any(os.path.isfile(os.path.join(path, "math", "hendrycks_math_boxed.yaml")) for path in paths)
        if call.arguments.get("include_defaults", True) and not has_clone:
            try:
                from custom_metrics.tasks import FOLDER
            except ImportError as error:  # such as a user's own custom_metrics.py; other tasks must still run
                print(f"final-answer: its tasks are not available: {error}", file=sys.stderr)
            else:
                call.arguments["include_path"] = [FOLDER, *paths]  # later paths win
        original(*call.args, **call.kwargs)

    manager.__init__ = __init__


class _Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != "lm_eval.tasks":
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def exec_module(module: "Any") -> None:
                run(module)
                if hasattr(module, "TaskManager"):
                    _extend(module.TaskManager)

            spec.loader.exec_module = exec_module
        return spec


if os.environ.get("FINAL_ANSWER_NO_DISCOVERY", "0") in ("", "0"):
    sys.meta_path.insert(0, _Finder())
