"""Show the pack's tasks to lm-eval, which does not yet read the `lm_eval.tasks` entry point.

final_answer.pth imports this when Python starts, so it loads nothing until lm-eval is imported.
FINAL_ANSWER_NO_DISCOVERY=1 turns it off.
"""

import os
import sys

TYPE_CHECKING = False  # importing typing would slow the start of every program
if TYPE_CHECKING:
    from typing import Any


def _is_pack(path: "Any") -> bool:
    return os.path.isfile(os.path.join(path, "math", "hendrycks_math_boxed.yaml"))


def _extend(index: "Any") -> None:
    """Every folder reaches lm-eval's index through `build`, so ours is there once, whoever else has found it."""
    original = index.build

    def build(paths: "Any", **how: "Any") -> "Any":
        paths = list(paths)
        packs = [at for at, path in enumerate(paths) if _is_pack(path)]
        paths = [path for at, path in enumerate(paths) if at not in packs[:-1]]  # later paths win
        if not packs and sys._getframe(1).f_locals.get("include_defaults"):  # of TaskManager
            try:
                from custom_metrics.pack import TASKS
            except ImportError as error:  # such as a user's own custom_metrics.py; other tasks must still run
                print(f"final-answer: its tasks are not available: {error}", file=sys.stderr)
            else:
                paths.insert(1, TASKS)
        entries = original(paths, **how)
        # A later YAML that includes one of ours inherits its tag, and would replace every task under that.
        for path in filter(_is_pack, paths[:-1]):
            entries |= {name: entry for name, entry in original([path], **how).items() if entry.kind.name == "TAG"}
        return entries

    index.build = staticmethod(build)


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
                index = getattr(sys.modules.get("lm_eval.tasks._index"), "TaskIndex", None)
                if index and hasattr(index, "build"):
                    _extend(index)
                else:
                    print("final-answer: cannot show its tasks to this lm-eval. Use --include_path.", file=sys.stderr)

            spec.loader.exec_module = exec_module
        return spec


if os.environ.get("FINAL_ANSWER_NO_DISCOVERY", "0") in ("", "0"):
    sys.meta_path.insert(0, _Finder())
