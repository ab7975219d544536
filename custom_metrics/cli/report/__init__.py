"""`final-answer report`: one page that works offline. `summary` gives it its numbers, and `texts` its problems."""

from pathlib import Path
from typing import Any

from custom_metrics.cli.report import summary
from custom_metrics.cli.report.store import TextStore, rows_of
from custom_metrics.cli.report.texts import Texts, as_json
from custom_metrics.cli.report.typeset import FORMULA
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Selection, collect
from custom_metrics.runs.finding import Run
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.storage import whole_or_not_at_all
from custom_metrics.version import __version__

_SCRIPTS = ("page.js", "overview.js", "formulas.js", "query.js", "search.js", "list.js", "problem.js", "router.js")


def _own(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def report(
    runs: list[Run], rescorer: Rescorer, selection: Selection, output: Path, *, include_wmdp: bool
) -> dict[str, Any]:
    store = TextStore(include_wmdp=include_wmdp)
    by = Breakdown(summary.COLUMNS, summary.EDGES, insist=False)
    collection = collect(runs, rescorer, by, selection, store.keep)
    runs, benchmarks = collection.runs, collection.benchmarks
    rows = [rows_of(benchmark) for benchmark in benchmarks]
    texts = Texts(store)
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
            "benchmarks": [summary.of_benchmark(each, runs, own) for each, own in zip(benchmarks, rows, strict=True)],
            "average": summary.of_average(collection),
            "formula": FORMULA,
            "symbols": texts.symbols(),
            "notes": collection.notes,
            "leftOut": list(texts.left_out()),
        }
        page.write(f'<script id="data" type="application/json">{as_json(data)}</script>')
        page.write(bottom.replace("/* scripts */", "".join(map(_own, _SCRIPTS))))
    all_results = [results for benchmark in benchmarks for results in benchmark.runs.values()]
    responses = sum(problem.draws for results in all_results for problem in results.problems)
    return {"runs": len(runs), "responses": responses}
