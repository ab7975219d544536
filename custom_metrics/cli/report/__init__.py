"""`final-answer report`: one page that works offline. `summary` gives it its numbers, and `texts` its problems."""

from pathlib import Path

from custom_metrics.cli.report import summary
from custom_metrics.cli.report.chunks import Chunks, as_json
from custom_metrics.cli.report.texts import Texts
from custom_metrics.cli.report.typeset import FORMULA
from custom_metrics.data.storage import JsonLines, whole_or_not_at_all
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.notes import notes_on
from custom_metrics.runs.reading import Saved
from custom_metrics.version import __version__

_SCRIPTS = ("page.js", "overview.js", "search.js", "problem.js", "list.js")


def _own(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def report(saved: Saved, collection: Collection, texts: JsonLines, output: Path, *, include_private: bool) -> None:
    shown = Texts(saved, texts, include_private=include_private)
    listed = {benchmark: shown.listed(collection, benchmark) for benchmark in collection.benchmarks}
    chunks, notes = Chunks(shown), notes_on(collection)
    top, _, bottom = _own("page.html").partition("<!-- data -->")
    with whole_or_not_at_all(output) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(top.replace("/* page.css */", _own("page.css")))
        page.writelines(
            chunks.scripts(list(listed.values()))
        )  # first, since it gives each problem the place that the summary lists
        data = {
            "version": __version__,
            "runs": [summary.of_run(run) for run in collection.runs],
            "outcomes": summary.OUTCOME_NAMES,
            "unanswered": summary.UNANSWERED,
            "columns": summary.COLUMNS,
            "benchmarks": [summary.of_benchmark(collection, name, notes, own) for name, own in listed.items()],
            "average": summary.of_average(collection),
            "formula": FORMULA,
            "symbols": chunks.symbols(),
            "notes": collection.remarks + [note.text for note in notes if not note.runs],
            "leftOut": list(chunks.left_out()),
        }
        page.write(f'<script id="data" type="application/json">{as_json(data)}</script>')
        page.write(bottom.replace("/* scripts */", "".join(map(_own, _SCRIPTS))))
