"""The task class behind every YAML of the pack."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.metrics import mean
from lm_eval.api.task import ConfigurableTask
from lm_eval.api.utils import maybe_delimit

import custom_metrics
from custom_metrics import options as task_options
from custom_metrics.data.columns import Row
from custom_metrics.harness import draws, prompts, sources, window
from custom_metrics.harness.diagnosis import diagnose
from custom_metrics.harness.docs import Docs, problem_of
from custom_metrics.harness.loading import Loader
from custom_metrics.harness.model import Model, prompt_text
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError, log
from custom_metrics.readers.text import as_text, encodable
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.metrics import NOT_MEANS, Metrics, metric_names
from custom_metrics.scoring.scorer import RECORD, RECORD_FORMAT, Attempt, Scored, score

SAMPLE_MARK = " (sample: no benchmark score)"
_OUR_EXAMPLES = "final-answer's own form"  # a string, because the results file holds it
_OUR_KEYS = ("class", "kind", "sample_file", "sha256", "member_of", "doc_to_choice")
_HIGHER_IS_BETTER = {"response_chars": None, "judged": None, "refused": None, "judge_failed": False, "skipped": False}


def _check_yaml(yaml: dict[str, Any]) -> None:
    if yaml.get("kind") not in KINDS:
        raise UsageError(f"The YAML of {yaml['task']} needs `kind:`, such as math, letters or nodes.")
    if yaml.get("repeats", 1) != 1:
        raise UsageError(f"{yaml['task']}: `repeats` keeps only one response. Use the option `rollouts`.")
    if yaml.get("output_type", "generate_until") != "generate_until":
        raise UsageError(f"{yaml['task']}: this class reads generated text. Remove `output_type` from the YAML.")
    for key in ("filter_list", "process_results", "metric_list"):
        if key in yaml:
            raise UsageError(f"{yaml['task']}: this class does its own scoring. Remove `{key}` from the YAML.")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """What these steps build stays alive, and scanning it again and again grows faster than the rows."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class FinalAnswerTask(ConfigurableTask):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        _check_yaml(config)
        yaml: dict[str, Any] = {"metadata": {}} | config
        name, self.kind, self.group = yaml["task"], yaml["kind"], yaml.get("member_of")
        self.reader = KINDS[self.kind].reader
        chosen = task_options.chosen(self.kind, yaml["metadata"], filter(None, [self.group, name]))
        if chosen.get("dataset_config", yaml.get("dataset_name")) != yaml.get("dataset_name"):
            raise UsageError(f"{name} is not {chosen['dataset_config']}. Use dataset_config with wmdp_generative.")
        self._loader = loader = Loader(self.kind, yaml, chosen, self._load_as_lm_eval_does)
        self.options = loader.options
        self._system_is_template = "system_prompt" not in chosen and re.search("{[{%#]", self.options["system_prompt"])

        self._task_settings = draws.DEFAULTS | draws.unified(yaml.get("generation_kwargs") or {})
        self._user_settings: draws.Settings = {}
        self._fit = window.Fit(0)
        self._scored: dict[int, Scored] = {}
        self.has_warned = False

        config = {key: value for key, value in yaml.items() if key not in _OUR_KEYS}
        config |= {"generation_kwargs": dict(self._task_settings), "metric_list": [], "description": ""}
        config |= {
            "test_split": loader.split,
            "doc_to_text": yaml.get("doc_to_text") or "{{problem}}{{lettered_choices}}",
        }
        config["metadata"] = yaml["metadata"] | {"final_answer_version": custom_metrics.__version__}
        if self.options["sample"]:
            config["task_alias"] = name + SAMPLE_MARK
        super().__init__(config=config)
        self.sampler = prompts.Examples(self._example_pool(), first_n=self.fewshot_cfg.sampler == "first_n")
        if self.fewshot_cfg.doc_to_target == self.config.doc_to_target:
            self.fewshot_cfg.doc_to_target = _OUR_EXAMPLES
        self.fewshot_cfg.split = loader.split  # or lm-eval would not show the sampler the problem

    # Data

    def _load_as_lm_eval_does(self) -> Any:
        super().download(self.config.dataset_kwargs)
        return self.dataset

    def download(self, dataset_kwargs: Any = None) -> None:
        self._all_docs = self._loader.all_docs()
        self._docs = self._all_docs.selected(self.options)

    def test_docs(self) -> Docs:
        return self._docs

    def fewshot_docs(self) -> None:
        """None, because lm-eval would copy them all into memory."""

    def _example_pool(self) -> Docs:
        if (samples := self.fewshot_cfg.samples) is not None:
            return self._loader.docs_from(
                sources.rows_of(samples() if callable(samples) else samples), "fewshot_config"
            )
        split = self.fewshot_cfg.split or self.config.training_split
        if split in (None, self._loader.split) or self.options["sample"]:
            return self._all_docs
        return self._loader.docs_of(split)

    def doc_iterator(
        self, *, rank: int = 0, limit: int | None = None, world_size: int = 1, samples: list[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        if samples and max(samples) >= len(self._docs):
            raise UsageError(f"--samples names row {max(samples)}, and {self.task_name} has {len(self._docs)} rows.")
        places = samples or range(len(self._docs))[: int(limit) if limit else None]
        kept = [(doc_id, place) for doc_id, place in enumerate(places) if doc_id not in self._fit.skipped]
        for doc_id, place in kept[rank::world_size]:
            doc = self._docs[place]
            doc[RECORD]["row"] = self._docs.ids[place]
            yield doc_id, doc

    # Prompts

    def doc_to_text(self, doc: Row, doc_to_text: Any = None) -> str:
        return str(prompts.field(doc_to_text or self.config.doc_to_text, prompts.with_template_names(doc)))

    def doc_to_target(self, doc: Row, doc_to_target: Any = None) -> str:
        if doc_to_target is None:
            return prompts.target(self.reader, problem_of(doc))
        if doc_to_target == _OUR_EXAMPLES:  # only few-shot examples come with a spec
            return prompts.example_response(self.reader, doc)
        return str(prompts.field(doc_to_target, doc))

    def fewshot_context(self, doc: Row, num_fewshot: int, system_instruction: str | None = None, **how: Any) -> Any:
        # Not through `description`: Jinja chokes on a user's \boxed{{x}}, and a base model gets no separator.
        own = self.options["system_prompt"]
        own = str(prompts.field(own, doc)) if self._system_is_template else own
        system = maybe_delimit(system_instruction, own, "\n\n")
        if system and not how.get("apply_chat_template"):
            system = system.rstrip("\n") + "\n\n"
        return super().fewshot_context(doc, num_fewshot=num_fewshot, system_instruction=system, **how)

    def _prompt_texts(self, docs: Iterator[tuple[int, Row]], how: dict[str, Any]) -> Iterator[tuple[int, str]]:
        """The prompts as lm-eval will build them, one at a time."""
        names = ("system_instruction", "apply_chat_template", "fewshot_as_multiturn", "chat_template")
        passed, shots = {name: how[name] for name in names if name in how}, self.config.num_fewshot or 0
        for doc_id, doc in docs:
            yield doc_id, prompt_text(self.fewshot_context(doc, shots, gen_prefix=self.doc_to_prefix(doc), **passed))

    # Requests

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        if key == "generation_kwargs":
            self._user_settings = (self._user_settings if update else {}) | draws.unified(value)
            value, update = draws.merged(self._task_settings, self._user_settings), False
        super().set_config(key, value, update)

    def build_all_requests(self, *, limit: int | None = None, samples: list[int] | None = None, **how: Any) -> None:
        self._model = model = Model()
        self._is_chat = bool(how.get("apply_chat_template"))
        if self.options["use_think"] and model.strips_thinking:
            raise UsageError("use_think needs to see </think>, which think_end_token removes. Drop one of the two.")
        settings = draws.merged(self._task_settings, self._user_settings)
        if self._is_chat and "until" not in self._user_settings:
            # These stop a base model from inventing the next problem; a chat model may restate this one.
            opening = str(self.config.doc_to_text)
            settings["until"] = [
                stop for stop in settings["until"] if not (stop.strip() and opening.startswith(stop.strip()))
            ]
        self._draws = draws.for_each_draw(settings, self.options["rollouts"], model)

        # Every process looks at every row, so that all agree on the budget and on what to skip.
        self._fit = window.Fit(0)
        texts = self._prompt_texts(self.doc_iterator(limit=limit, samples=samples), how)
        is_default, skip = "max_gen_toks" not in self._user_settings, self.options["too_long"] == "skip"
        self._fit = window.fit(self.task_name, model, texts, settings["max_gen_toks"], is_default=is_default, skip=skip)
        self.config.generation_kwargs = settings | {"max_gen_toks": self._fit.budget}
        if self._predict_only and self.options.get("judge_model"):
            self.options["judge_model"] = None
        self._judge = Judge(self.options) if self.options.get("judge_model") else None
        # The request cache ignores options, so it could bring back an old prompt.
        with _collector_paused():
            super().build_all_requests(limit=limit, samples=samples, **how | {"cache_requests": False})

    def construct_requests(self, doc: Row, ctx: Any, metadata: Any, **_: Any) -> list[Any]:
        budget = {"max_gen_toks": self._fit.budget}
        return [
            Instance(
                "generate_until", doc, (ctx, settings | budget | {"until": list(settings["until"])}), draw, metadata
            )
            for draw, settings in enumerate(self._draws)
        ]

    # Scores

    @property
    def _predict_only(self) -> bool:
        return "bypass" in super().aggregation()

    @_collector_paused()
    def apply_filters(self) -> None:
        """lm-eval's one call that sees all responses, so the scoring happens here."""
        docs: dict[int, Row] = {}
        responses: dict[int, list[str]] = {}
        for request in self.instances:
            # With several processes, padding adds responses to the last request.
            request.resps = [encodable(as_text(request.resps[0]))]
            docs[request.doc_id] = request.doc
            responses.setdefault(request.doc_id, []).append(request.resps[0])
        super().apply_filters()
        attempts = [
            Attempt(self.kind, self.options, problem_of(doc), responses[doc_id], len(self._fit.skipped))
            for doc_id, doc in docs.items()
        ]
        results = score(attempts, self._judge)
        self._scored = {doc[RECORD]["row"]: result for doc, result in zip(docs.values(), results, strict=True)}

        unanswered = [
            (response, reading.reason)
            for attempt, result in zip(attempts, results, strict=True)
            for response, reading in zip(attempt.responses, result.readings, strict=True)
            if not reading.answered
        ]
        warning = diagnose(unanswered, len(self.instances), self._model, self._fit.budget, is_chat=self._is_chat)
        if warning and not any(getattr(task, "has_warned", False) for task in self._model.tasks):
            self.has_warned = True
            log.warning(f"{self.task_name}: {warning}")

    def process_results(self, doc: Row, results: list[str]) -> Metrics:
        """Also writes into `doc`, which is what lm-eval logs."""
        scored = self._scored.pop(doc[RECORD].get("row"), None)
        if not scored:  # called outside a run
            responses = [encodable(as_text(result)) for result in results]
            [scored] = score([Attempt(self.kind, self.options, problem_of(doc), responses)], None)
        doc[RECORD] = doc[RECORD] | {
            "format": RECORD_FORMAT,
            "version": custom_metrics.__version__,
            "task": self.task_name,
            "group": self.group,
            "kind": self.kind,
            "options": self.options,
            "skipped": len(self._fit.skipped),
            "readings": scored.logged(),
        }
        return {"bypass": 0} if self._predict_only else scored.metrics

    @property
    def metric_names(self) -> list[str]:
        return metric_names(self.kind, self.options, self.options["rollouts"])

    def aggregation(self) -> dict[str, Any]:
        return super().aggregation() or {name: NOT_MEANS.get(name, mean) for name in self.metric_names}

    def higher_is_better(self) -> dict[str, bool | None]:
        return {name: _HIGHER_IS_BETTER.get(name, True) for name in self.aggregation()}
