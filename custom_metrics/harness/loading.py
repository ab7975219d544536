"""From a task's YAML and options to its docs."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from custom_metrics import options as task_options
from custom_metrics.data import columns, graphs
from custom_metrics.data.download import download
from custom_metrics.data.files import Placed, read_rows
from custom_metrics.data.problems import Problem, read_problems
from custom_metrics.harness import sources
from custom_metrics.harness.docs import Docs, is_wanted, make_doc
from custom_metrics.harness.prompts import field
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError, log
from custom_metrics.tasks import FOLDER


class Loader:
    def __init__(
        self, kind: str, yaml: dict[str, Any], chosen: task_options.Options, lm_eval_loader: Callable[[], Any]
    ) -> None:
        self.kind, self.yaml, self.chosen, self.lm_eval_loader = kind, yaml, chosen, lm_eval_loader
        self.options = task_options.in_force(kind, task_options.from_yaml(yaml) | chosen)
        self.name = chosen.get("dataset_name") or chosen.get("data_url") or yaml.get("dataset_path")
        self.is_default = self.name == yaml.get("dataset_path")
        self.split = chosen.get("dataset_split") or chosen.get("split") or yaml.get("test_split") or "test"

    def all_docs(self) -> Docs:
        """Every usable row, before `shuffle_seed` and `num_examples` apply."""
        if self.options["sample"]:
            if "sample_file" not in self.yaml:
                raise UsageError(f"{self.yaml['task']} ships no sample. Turn the option `sample` off.")
            log.warning(f"{self.yaml['task']}: running the pack's own small sample. This is no benchmark score.")
            return self.docs_from(read_rows(FOLDER / self.yaml["sample_file"]), "the sample")
        return self._generated() if self.kind == "synthetic" else self.docs_of(self.split)

    def _generated(self) -> Docs:
        options = self.options
        maker = graphs.Graphs(
            options["graph_seed"], options["graph_chars"], options["graph_depth"], options["problem_type"]
        )

        def fetch(index: int) -> columns.Row:
            row = maker.row(index)
            return make_doc(row, Problem(row["prompt"], row["answer_nodes"], []), options)

        return Docs(fetch, range(max(options["num_examples"], graphs.DEFAULT_COUNT)))

    def docs_of(self, split: str) -> Docs:
        return self.docs_from(self._rows(split), str(self.name or self.yaml["task"]))

    def _rows(self, split: str) -> Iterator[Placed]:
        yaml, name = self.yaml, str(self.name)
        # The YAML's split is a demand for the YAML's data, and only a guess for the user's.
        is_named = "dataset_split" in self.chosen or "split" in self.chosen or split != self.split
        insist = is_named or (self.is_default and "test_split" in yaml)
        if self.is_default and yaml.get("custom_dataset"):
            rows = sources.rows_of(sources.pick_split(self.lm_eval_loader(), split, yaml["task"], insist=insist))
        elif not self.name:
            raise UsageError(f"{yaml['task']} names no data. Add dataset_path to its YAML.")
        elif name.startswith(("http://", "https://")):
            rows = read_rows(download(name, yaml.get("sha256") if self.is_default else None))
        elif self.kind == "simple_bench":
            rows = read_rows(Path(name.removeprefix("file://")).expanduser())
        else:
            beside = Path(yaml["metadata"].get("config_source", "")).parent / name
            if self.is_default and not Path(name).exists() and beside.exists():
                name = str(beside)
            extra = (yaml.get("dataset_kwargs") or {}) if self.is_default else {}
            if self.kind == "nodes":
                name = sources.local_copy(name, extra.get("revision"))
            rows = sources.open_rows(name, yaml.get("dataset_name"), split, extra, insist=insist)
        return sources.processed(rows, yaml["process_docs"]) if yaml.get("process_docs") else rows

    def _as_the_yaml_says(self, row: columns.Row) -> columns.Row:
        """Another repo's YAML may say where the gold answer, the options and the question are."""
        for key, column in (("doc_to_target", "gold"), ("doc_to_choice", "choices")):
            if self.yaml.get(key) is not None:
                row = row | {column: field(self.yaml[key], row)}
        text = self.yaml.get("doc_to_text")
        if text and not columns.first_of(columns.QUESTION, row) and not re.search(r"\bproblem\b *}", str(text)):
            row = row | {"problem": field(text, row | {"lettered_choices": ""})}
        return row

    def docs_from(self, rows: Iterable[Placed], source: str) -> Docs:
        placed = ((place, self._as_the_yaml_says(row)) for place, row in rows)
        problems = read_problems(KINDS[self.kind].reader, placed, source)
        docs = Docs.spooled(make_doc(*pair, self.options) for pair in problems if is_wanted(*pair, self.options))
        if not docs:
            raise UsageError(
                f"No row of {source} fits problem_type, min_prompt_chars and max_prompt_chars. Widen them."
            )
        return docs
