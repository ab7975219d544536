"""`final-answer report`: one page that works offline. `summary` gives it its numbers, and `texts` its problems."""

from pathlib import Path
from typing import Any

from custom_metrics.cli.report import summary
from custom_metrics.cli.report.texts import Texts, TextStore, as_json
from custom_metrics.cli.report.typeset import FORMULA
from custom_metrics.data.storage import whole_or_not_at_all
from custom_metrics.runs.collection import Collection
from custom_metrics.version import __version__

_SCRIPTS = ("page.js", "overview.js", "search.js", "problem.js", "list.js")


def _own(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def report(collection: Collection, store: TextStore, output: Path) -> dict[str, Any]:
    runs, benchmarks = collection.runs, collection.benchmarks
    rows = [store.rows_of(benchmark) for benchmark in benchmarks]
    texts, notes = Texts(store), collection.notes()
    top, _, bottom = _own("page.html").partition("<!-- data -->")
    with whole_or_not_at_all(output) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(top.replace("/* page.css */", _own("page.css")))
        page.writelines(texts.chunks(rows))  # first, since it gives each row the place that the summary lists
        data = {
            "version": __version__,
            "runs": [{"name": run.name, "path": run.label, "model": run.model} for run in runs],
            "outcomes": summary.OUTCOME_NAMES,
            "unanswered": summary.UNANSWERED,
            "columns": summary.COLUMNS,
            "benchmarks": [
                summary.of_benchmark(each, runs, notes, own) for each, own in zip(benchmarks, rows, strict=True)
            ],
            "average": summary.of_average(collection),
            "formula": FORMULA,
            "symbols": texts.symbols(),
            "notes": collection.remarks + [note.text for note in notes if not note.runs],
            "leftOut": list(texts.left_out()),
        }
        page.write(f'<script id="data" type="application/json">{as_json(data)}</script>')
        page.write(bottom.replace("/* scripts */", "".join(map(_own, _SCRIPTS))))
    all_scores = [scores for benchmark in benchmarks for scores in benchmark.runs.values()]
    responses = sum(problem.rollouts for scores in all_scores for problem in scores.problems.values())
    return {"runs": len(runs), "responses": responses}
