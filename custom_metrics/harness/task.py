"""The task class behind every YAML of the pack."""

import itertools
from collections.abc import Iterator
from typing import Any

from lm_eval.api.task import ConfigurableTask

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, Docs, load_docs, problem_of
from custom_metrics.data.sources import Source, rows_of
from custom_metrics.harness import draws, internals, spec, window
from custom_metrics.harness.backends import Text, response_in
from custom_metrics.harness.endings import plainly
from custom_metrics.harness.filter import Scoring
from custom_metrics.harness.prompts import Examples, Prompter, question_text
from custom_metrics.harness.run import Run
from custom_metrics.harness.templates import field
from custom_metrics.kinds.judged import is_judged
from custom_metrics.messages import UsageError, log, some
from custom_metrics.readers.reasoning import opener_at_end
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.metrics import Metrics
from custom_metrics.scoring.scorer import Attempt, score
from custom_metrics.storage import TASKS


class FinalAnswerTask(ConfigurableTask):  # type: ignore[misc]
    @plainly()
    def __init__(self, config: dict[str, Any]) -> None:
        self.spec = spec.build(config)
        self.run: Run | None = None
        self._user_settings: draws.Settings = {}
        self._rows: list[tuple[int, Row]] | None = None  # this process's, once their requests are built
        own = {
            "doc_to_choice": None,  # lm-eval would check it as if for likelihoods
            "process_results": "the class's own",  # or lm-eval would look for each metric on the hub
            "filter_list": [{"name": "none", "filter": [{"function": lambda: self._scoring}]}],
        }
        super().__init__(config=dict(self.spec.config) | own)
        self.sampler = Examples(self._example_pool, first_n=self.fewshot_cfg.sampler == "first_n")

    def dump_config(self) -> dict[str, Any]:
        config = {k: v for k, v in super().dump_config().items() if k not in ("filter_list", "process_results")}
        if (choices := self.spec.config.get("doc_to_choice")) is not None:
            config["doc_to_choice"] = self.config.serialize_function(choices) if callable(choices) else choices
        for entry in config["metric_list"]:  # by name, where lm-eval would paste a function's source
            if entry.get("aggregation", "mean") != "mean":
                entry["aggregation"] = self.aggregation()[entry["metric"]].__name__
        return config

    # Data

    def download(self, dataset_kwargs: Any = None) -> None:
        name, kind, source = self.spec.name, self.spec.kind, self.spec.source
        if kind.options.sample:
            if not self.spec.sample_file:
                raise UsageError(f"{name} ships no sample. Turn the option `sample` off.")
            log.warning(f"{name}: running the pack's own small sample. This is no benchmark score.")
            source = Source(str(TASKS / self.spec.sample_file))
        generated = None if kind.options.sample else kind.generated()
        self._all_docs = generated or load_docs(kind, rows_of(source), source.name or name, self.spec.fields)
        self._docs = self._all_docs.selected(kind.options.shuffle_seed, kind.options.num_examples)

    @property
    def eval_docs(self) -> Docs:
        return self._docs

    def test_docs(self) -> Docs:
        return self._docs

    validation_docs = test_docs

    def fewshot_docs(self) -> None:
        """None, because lm-eval would copy them all into memory."""

    def _example_pool(self) -> Docs:
        examples, docs = self.fewshot_cfg, self._all_docs
        if source := spec.example_source(self.spec, examples):
            fields = self.spec.fields
            if examples.doc_to_choice is not None:
                fields = fields._replace(choices=lambda row: field(examples.doc_to_choice, row))
            docs = load_docs(self.spec.kind, rows_of(source), source.name or self.spec.name, fields)
        if any(not 0 <= index < len(docs) for index in examples.fewshot_indices or ()):
            raise UsageError(f"{self.spec.name}: fewshot_indices must be below {len(docs)}, the number of examples.")
        return Docs(docs.fetch, examples.fewshot_indices or docs.ids)

    def _selected(self, limit: int | None, samples: list[int] | None) -> Iterator[tuple[int, Row]]:
        if samples and max(samples) >= len(self._docs):
            raise UsageError(f"--samples names row {max(samples)}, and {self.task_name} has {len(self._docs)} rows.")
        for doc_id, place in enumerate(samples or range(len(self._docs))[: int(limit) if limit else None]):
            doc = self._docs[place]
            doc[RECORD]["row"] = self._docs.ids[place]
            yield doc_id, doc

    def _with_golds_checked(self, rows: Iterator[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        """Passes the rows on, and then warns once of the gold answers that we cannot read."""
        unreadable = []
        for doc_id, doc in rows:
            if not self.spec.kind.is_readable(problem := problem_of(doc)):
                unreadable.append(f"{doc_id} ({problem.gold[0][:40]!r})")
            yield doc_id, doc
        if unreadable:
            log.warning(
                f"{self.task_name}: cannot read {len(unreadable):,} gold answer(s), so only an answer spelled the same "
                f"way is right there. Respell them, or leave their rows out. By doc_id: {some(unreadable)}."
            )

    def doc_iterator(
        self, *, rank: int = 0, limit: int | None = None, world_size: int = 1, samples: list[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        """After scoring, the very docs of the requests, so that what is logged is what lm-eval hashes."""
        if scored := [row for row in self._rows or () if "readings" in row[1][RECORD]]:
            return iter(scored)
        rows = self._selected(limit, samples) if self._rows != [] else iter(())
        return (row for row in rows if row[0] % world_size == rank)

    # Prompts

    def doc_to_text(self, doc: Row, doc_to_text: Any = None) -> str:
        return question_text(doc_to_text or self.config.doc_to_text, doc, problem_of(doc))

    def doc_to_target(self, doc: Row, doc_to_target: Any = None) -> str:
        return self.spec.kind.target(problem_of(doc)) if doc_to_target is None else str(field(doc_to_target, doc))

    def doc_to_prefix(self, doc: Row) -> str | None:
        return self.config.gen_prefix and str(field(self.config.gen_prefix, doc, may_be_text=True))

    def fewshot_context(
        self,
        doc: Row,
        num_fewshot: int,
        system_instruction: str | None = None,
        gen_prefix: str | None = None,
        **how: Any,
    ) -> Any:
        prompter = Prompter(self, system_instruction=system_instruction, **how)
        return prompter.prompt(doc, problem_of(doc), num_fewshot, gen_prefix)

    def _prompts(self, doc: Row, prompter: Prompter, *, sees_reasoning: bool) -> list[Any]:
        """One prompt or, if the draws differ, one for each. Notes in the doc how the prompt begins the response."""
        kind, problem, shots, prefix = self.spec.kind, problem_of(doc), self.config.num_fewshot, self.doc_to_prefix(doc)
        prompts = [prompter.prompt(doc, problem, shots, prefix)]
        if kind.options.rollouts > 1 and kind.for_draw(problem, 1) is not problem:
            shown = (kind.for_draw(problem, draw) for draw in range(1, kind.options.rollouts))
            prompts += [prompter.prompt(doc | {"choices": each.choices}, each, shots, prefix) for each in shown]
        if not prefix and isinstance(prompts[0], str):
            prefix = opener_at_end(prompts[0], kind.options.markers)
        if prefix and sees_reasoning:
            doc[RECORD]["prefix"] = prefix
        return prompts

    # Requests

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        if key == "generation_kwargs":
            with plainly():
                self._user_settings = (self._user_settings if update else {}) | draws.unified(value)
            value, update = draws.merged(self.spec.config["generation_kwargs"], self._user_settings), False
        super().set_config(key, value, update)

    def _joined(self) -> Run:
        """The first of our tasks in an evaluation starts the run for all of them."""
        model = internals.Model()
        if not self.run or self.run.model.tasks is not model.tasks or not self.run.awaits(self.task_name):
            ours = [task for task in model.tasks.values() if isinstance(task, FinalAnswerTask)] or [self]
            run = Run(model, [task.task_name for task in ours], own_timeout="timeout" in self.config.metadata)
            for task in (self, *ours):
                task.run = run
        assert self.run
        return self.run

    def _settings(self, model: internals.Model, *, is_chat: bool) -> draws.Settings:
        settings = draws.merged(self.spec.config["generation_kwargs"], self._user_settings)
        if is_chat and "until" not in self._user_settings:
            # These stop a base model from inventing the next problem; a chat model may restate this one.
            opening = self.spec.next_problem
            settings["until"] = [s for s in settings["until"] if not (s.strip() and opening.startswith(s.strip()))]
        return draws.as_sent(self.task_name, settings, self._user_settings, model)

    def _check_order(self) -> None:
        """Moving the options would change the right letter, and not a prompt that lists them its own way."""
        doc, text = self._docs[0], self.config.doc_to_text
        problem = problem_of(doc)
        other = problem._replace(choices=[f"{choice}?" for choice in problem.choices])
        if question_text(text, doc, problem) == question_text(text, doc | {"choices": other.choices}, other):
            raise UsageError(f"{self.task_name}: to move the options, doc_to_text must use {{{{lettered_choices}}}}.")

    @plainly()
    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        samples: list[int] | None = None,
        rank: int = 0,
        world_size: int = 1,
        **how: Any,
    ) -> None:
        """lm-eval's request cache is left out: it ignores options, so it could bring back an old prompt."""
        run, kind, prompter = self._joined(), self.spec.kind, Prompter(self, **how)
        model, options, run.is_chat = run.model, kind.options, bool(prompter.template)
        sees_reasoning = not model.think_end or model.has_standard_parser or model.is_hf or model.is_vllm
        if options.use_think and not sees_reasoning:
            raise UsageError("On this back end think_end_token removes what use_think looks for. Drop one of the two.")
        if kind.moves_choices:
            self._check_order()
        settings, first = self._settings(model, is_chat=run.is_chat), problem_of(self._docs[0])
        differ = kind.for_draw(first, 1) is not first and options.rollouts <= len(first.choices)
        each_draw = draws.for_each_draw(settings, options.rollouts, model, prompts_differ=differ)

        is_default = "max_gen_toks" not in self._user_settings
        guard = window.Guard(self.task_name, model, settings["max_gen_toks"], is_default=is_default)
        # Every process looks at every row, so that all agree on the budget and on what to skip.
        rows = self._with_golds_checked(self._selected(limit, samples))
        built = ((doc_id, doc, self._prompts(doc, prompter, sees_reasoning=sees_reasoning)) for doc_id, doc in rows)
        fitting = (row for row in built if guard.admits(row[2]))
        first_row = list(itertools.islice(fitting, 1))
        own = list(itertools.islice(itertools.chain(first_row, fitting), rank, None, world_size))
        budget = {"max_gen_toks": guard.budget(skip=options.too_long == "skip")}
        self._rows = [(doc_id, doc) for doc_id, doc, _ in own]
        model.expect_metrics(self.task_name, list(self.aggregation()))

        self._record(settings | budget, [each | budget for each in each_draw], run)
        judge = Judge(options) if is_judged(options) and not self._predict_only else None
        self._scoring = Scoring(self.spec, run, judge, len(guard.too_long))
        requests = []
        # lm-eval cannot do without a request, so a process that has no rows repeats the first and drops it.
        for doc_id, doc, prompts in own or first_row:
            for number, each in enumerate(each_draw):
                arguments = prompts[number % len(prompts)], each | budget | {"until": list(each["until"])}
                requests.append(draws.Draw(doc, arguments, number, (self.task_name, doc_id, 1), options))
        internals.set_requests(self, requests)
        run.built(self.task_name)

    def _record(self, settings: draws.Settings, each_draw: list[draws.Settings], run: Run) -> None:
        """Put what will really be sent into the config, which the results file holds."""
        self.config.generation_kwargs = settings
        sent: dict[str, Any] = {"seeds": [each["seed"] for each in each_draw if "seed" in each]}
        if run.model.is_api and (payload := run.model.payload(each_draw[0])):
            request = {name: value for name, value in payload.items() if name not in ("messages", "prompt", "text")}
            sent |= {"request": draws.without_empty_stops(request), "timeout": run.timeout(settings["max_gen_toks"])}
        self.config.metadata = self.config.metadata | {"final_answer_sent": sent}

    # Scores

    @property
    def _predict_only(self) -> bool:
        return "bypass" in self.aggregation()

    def process_results(self, doc: Row, results: list[str]) -> Metrics:
        if self._predict_only:
            return {"bypass": 0}
        if isinstance(results[0], Text) and results[0].scored:
            return results[0].scored.metrics
        # Called outside a run.
        return score([Attempt(self.spec.kind, problem_of(doc), list(map(response_in, results)))], None)[0].metrics
