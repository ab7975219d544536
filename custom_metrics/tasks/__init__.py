"""The folder of task YAML. The wheel puts it here; a checkout keeps it beside the package."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent
if not (FOLDER / "_base.yaml").exists():
    FOLDER = FOLDER.parents[1] / "tasks"
    __path__ = [str(FOLDER)]
