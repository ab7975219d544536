"""`final-answer report`: one page that works offline. `summary` gives it its numbers, and `texts` its problems."""

import json
from pathlib import Path
from typing import Any

from custom_metrics.cli.report.summary import COLUMNS, EDGES, OUTCOME_NAMES, summary
from custom_metrics.cli.report.texts import SEPARATORS, Texts, inert
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Selection, collect
from custom_metrics.runs.finding import Run
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.storage import whole_or_not_at_all
from custom_metrics.version import __version__


def _own(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def report(
    runs: list[Run], rescorer: Rescorer, selection: Selection, output: Path, *, include_wmdp: bool
) -> dict[str, Any]:
    texts = Texts(include_wmdp=include_wmdp)
    runs, benchmarks, notes = collect(runs, rescorer, Breakdown(COLUMNS, EDGES, insist=False), selection, texts.add)
    rows = [texts.rows(benchmark) for benchmark in benchmarks]
    top, _, bottom = _own("page.html").replace("/* page.css */", _own("page.css")).partition("<!-- data -->")
    with whole_or_not_at_all(output) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(top)
        page.writelines(texts.chunks(rows))
        data = {
            "version": __version__,
            "runs": [{"name": run.name, "path": run.label, "model": run.model} for run in runs],
            "outcomes": OUTCOME_NAMES,
            "columns": COLUMNS,
            "benchmarks": [summary(each, runs, own) for each, own in zip(benchmarks, rows, strict=True)],
            "leftOut": [*notes, *texts.left_out()],
        }
        page.write(
            f'<script id="data" type="application/json">{inert(json.dumps(data, separators=SEPARATORS))}</script>'
        )
        page.write(bottom.replace("/* scripts */", "".join(map(_own, ("page.js", "overview.js", "problems.js")))))
    responses = sum(problem.draws for each in benchmarks for run in each.runs.values() for problem in run.problems)
    return {"runs": len(runs), "responses": responses}
