"""The class behind a task's YAML: the shell that lm-eval sees."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from lm_eval.api.task import ConfigurableTask
from lm_eval.api.utils import maybe_delimit

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, Docs, problem_of
from custom_metrics.frames import frames, gone
from custom_metrics.harness import requests, rows, templates
from custom_metrics.harness.backends.base import OurInstance
from custom_metrics.harness.config import build
from custom_metrics.harness.examples import REPLY, Examples
from custom_metrics.harness.internals import without_traceback
from custom_metrics.harness.logged_rows import ScoredRow
from custom_metrics.harness.requests import Prompt, prompt_text, without_system_role
from custom_metrics.harness.run import LiveRun
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import log
from custom_metrics.scoring.metrics import Metrics
from custom_metrics.scoring.responses import response_of
from custom_metrics.scoring.verdicts import Attempt, score

_AS_ASKED = object()  # as a doc_to_target: the reply that our sampler has given the example


def _has_system_role(template: Callable[..., Prompt]) -> bool:
    """Whether the chat template keeps a system message. lm-eval drops one that is refused."""
    probe = [{"role": "system", "content": "Keep this line."}, {"role": "user", "content": "?"}]
    try:
        return "Keep this line." in prompt_text(template(probe, add_generation_prompt=True))
    except Exception:  # a fault that is not about the role will come again
        return False


class FinalAnswerTask(ConfigurableTask):  # type: ignore[misc]
    fewshot_cfg: Any

    @without_traceback()
    def __init__(self, config: dict[str, Any]) -> None:
        self.spec = build(config)
        self.user_settings: requests.Settings = {}
        self._run: LiveRun | None = None
        self._scored: dict[int, ScoredRow] | None = None  # by the identity of the doc
        self._prompting: dict[str, Any] = {}  # lm-eval's arguments for `fewshot_context`
        self._lacks_system_role = False
        own = {
            "description": "",  # `fewshot_context` joins it to the system instruction
            "doc_to_choice": None,  # lm-eval would check it as if for likelihoods
            "process_results": "the class's own",  # or lm-eval would look for each metric on the hub
            # Our sampler loads them. Beside a split, lm-eval would warn of them.
            "fewshot_config": self.spec.config.get("fewshot_config", {}) | {"samples": None},
        }
        super().__init__(config=dict(self.spec.config) | own)
        self.sampler = Examples(self.spec, self._all_docs, self.fewshot_cfg)
        self.fewshot_cfg = self._form_of_examples()

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        if key == "generation_kwargs":
            with without_traceback():
                self.user_settings = (self.user_settings if update else {}) | requests.unified(value or {})
            value = requests.merged(self.spec.config["generation_kwargs"], self.user_settings)
            update = False
        super().set_config(key, value, update)

    def dump_config(self) -> dict[str, Any]:
        config = {key: value for key, value in super().dump_config().items() if key != "process_results"}
        config["description"] = self.spec.system_prompt
        if (choices := self.spec.config.get("doc_to_choice")) is not None:
            config["doc_to_choice"] = self.config.serialize_function(choices) if callable(choices) else choices
        if self.config.num_fewshot:
            config["fewshot_config"]["samples"] = self.sampler.samples
        for entry in config["metric_list"]:  # by name, where lm-eval would paste a function's source
            if entry.get("aggregation", "mean") != "mean":
                entry["aggregation"] = self.aggregation()[entry["metric"]].__name__
        if self._run and self._scored is not None:
            config["metadata"]["final_answer_sent"] = self._run.account(self.spec.name)
            if len(self._docs) < len(self._all_docs):  # lm-eval counts only those that `num_examples` has left
                config["metadata"]["final_answer_sent"]["task_size"] = len(self._all_docs)
            if self._lacks_system_role:
                config["metadata"]["final_answer_sent"]["system_role"] = False
        return config

    # Data

    def download(self, dataset_kwargs: Any = None) -> None:
        options = self.spec.kind.options
        self._all_docs = rows.load(self.spec)
        self._docs = self._all_docs.selected(options.shuffle_seed, options.num_examples)

    @property
    def eval_docs(self) -> Docs:
        return self._docs

    def test_docs(self) -> Docs:
        return self._docs

    validation_docs = test_docs

    def fewshot_docs(self) -> None:
        """None, because lm-eval would copy them all into memory."""

    def doc_iterator(
        self, *, rank: int = 0, limit: int | None = None, world_size: int = 1, samples: list[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        """After scoring, the very docs of the requests, so that what is logged is what lm-eval hashes."""
        if self._scored is not None:
            return ((row.doc_id, row.doc) for row in self._scored.values())
        selected = rows.selected(self.spec.name, self._docs, limit, samples)
        return ((doc_id, doc) for doc_id, doc in selected if doc_id % world_size == rank)

    # Prompts

    def doc_to_text(self, doc: Row, doc_to_text: Any = None) -> str:
        """Templates also get {{problem}} and {{lettered_choices}}, whatever the data calls its columns."""
        problem = problem_of(doc)
        row = doc | {"problem": problem.question, "lettered_choices": lettered_choices(problem)}
        if isinstance(doc.get("choices"), dict) and "label" in doc["choices"]:  # we read letters, and ARC has numbers
            row["choices"] = doc["choices"] | {"label": list(ascii_uppercase[: len(doc["choices"]["label"])])}
        return str(templates.field(doc_to_text or self.config.doc_to_text, row))

    def doc_to_target(self, doc: Row, doc_to_target: Any = None) -> str:
        if doc_to_target is None:
            return self.spec.kind.target(problem_of(doc))
        if doc_to_target is _AS_ASKED:
            return str(doc[RECORD][REPLY])
        return str(templates.field(doc_to_target, doc))

    def doc_to_prefix(self, doc: Row) -> str:
        return self.resolve_field(doc, self.config.gen_prefix)

    @staticmethod
    def resolve_field(doc: Row, field: Any = None) -> str:
        return str(templates.field(field, doc, may_be_text=True)) if field else ""

    def _form_of_examples(self) -> Any:
        own, examples = self.config, self.fewshot_cfg
        return replace(
            examples,
            split=own.test_split,  # only then does lm-eval show the sampler the problem
            doc_to_text=None if self.spec.kind.options.prompt_template else examples.doc_to_text,
            doc_to_target=_AS_ASKED if examples.doc_to_target == own.doc_to_target else examples.doc_to_target,
            doc_to_choice=None,  # the sampler has applied it
        )

    def _description(self, doc: Row) -> str:
        if self.spec.system_is_template:
            return self.resolve_field(doc, self.spec.system_prompt)
        return self.spec.system_prompt

    def fewshot_context(self, doc: Row, num_fewshot: int, system_instruction: str | None = None, **how: Any) -> Prompt:
        """As lm-eval's, except that a base model gets a blank line after the system prompt."""
        system = maybe_delimit(system_instruction, self._description(doc), "\n\n")
        if system and not how.get("apply_chat_template"):
            system = system.rstrip("\n") + "\n\n"
        return super().fewshot_context(doc, num_fewshot, system, **how)

    def prompt_for(self, doc: Row) -> Prompt:
        shots = self.config.num_fewshot or 0
        return self.fewshot_context(doc, shots, gen_prefix=self.doc_to_prefix(doc), **self._prompting)

    def own_text(self, doc: Row) -> str:
        return " ".join(filter(None, [self._description(doc), self.doc_to_text(doc), self.doc_to_prefix(doc)]))

    def set_prompting(self, how: dict[str, Any]) -> None:
        """Take the chat template and the like from lm-eval's arguments for `build_all_requests`."""
        names = ("system_instruction", "apply_chat_template", "fewshot_as_multiturn", "chat_template")
        self._prompting = {name: how[name] for name in names if name in how}
        template: Any = how.get("chat_template")
        has_system_prompt = self.spec.system_prompt or how.get("system_instruction")
        self._lacks_system_role = bool(template and has_system_prompt and not _has_system_role(template))
        if self._lacks_system_role:
            log.warning(f"{self.spec.name}: the chat template has no system role, so the user's turn gets its text.")
            self._prompting["chat_template"] = lambda chat, **more: template(without_system_role(chat), **more)

    # Requests and scores, which are the work of `LiveRun`

    def _joined_run(self) -> LiveRun:
        """The first of our tasks in an evaluation starts the run for all of them."""
        if self._run and self._run.awaits(self.spec.name):
            return self._run
        ours = [task for task in (frames().tasks or {}).values() if isinstance(task, FinalAnswerTask)] or [self]
        run = LiveRun([*ours], is_users_timeout="timeout" in self.config.metadata)
        for task in ours:
            task._run = run
        return run

    @without_traceback()
    def build_all_requests(self, *, limit: int | None = None, samples: list[int] | None = None, **how: Any) -> None:
        # lm-eval's request cache is left out: it ignores options, so it could bring back an old prompt.
        own = rows.selected(self.spec.name, self._docs, limit, samples)
        plan = self._joined_run().plan(self, own, self._docs if samples else [], how)
        self.config.generation_kwargs = plan.settings  # for the results file
        self._scored = None
        self._instances = [OurInstance(request) for request in plan.requests]
        if self.instances is not self._instances:
            raise gone("Task._instances")

    def apply_filters(self) -> None:
        """lm-eval calls this once the responses are in, and then asks for each row's metrics."""
        for instance in self._instances:
            del instance.resps[1:]  # with several processes, padding adds responses to the last request
        super().apply_filters()
        if self._run and self.spec.name in self._run.scored:
            self._scored = {id(row.doc): row for row in self._run.scored[self.spec.name]}

    def process_results(self, doc: Row, results: list[str]) -> Metrics:
        if "bypass" in self.aggregation():  # --predict_only
            return {"bypass": 0}
        if self._scored and id(doc) in self._scored:
            return self._scored[id(doc)].metrics
        return score([Attempt(self.spec.kind, problem_of(doc), list(map(response_of, results)))], None)[0].metrics
