"""Build a task's prompts, with their few-shot examples."""

import json
import random
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lm_eval.api.utils import Message, maybe_delimit, multiturn_to_singleturn

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import Docs, problem_of
from custom_metrics.data.problems import Problem
from custom_metrics.harness.templates import field
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import UsageError, log

if TYPE_CHECKING:
    from custom_metrics.harness.task import FinalAnswerTask

Chat = list[dict[str, Any]]


def prompt_text(prompt: Any) -> str:
    """A prompt as text. For the API back ends it can be a list of messages, or one as JSON."""
    if isinstance(prompt, str):
        return prompt
    messages = json.loads(prompt.prompt) if hasattr(prompt, "prompt") else prompt
    return "\n".join(str(message["content"]) for message in messages)


def without_system_role(chat: Chat) -> Chat:
    if chat[0]["role"] != "system":
        return chat
    return [chat[1] | {"content": f"{chat[0]['content']}\n\n{chat[1]['content']}"}, *chat[2:]]


def question_text(spec: Any, doc: Row, problem: Problem) -> str:
    """Templates also get {{problem}} and {{lettered_choices}}, whatever the data calls its columns."""
    return str(field(spec, doc | {"problem": problem.question, "lettered_choices": lettered_choices(problem)}))


class Examples:
    """A few-shot sampler that never offers a problem, or a copy of it, as its own example.

    Its choice depends on the seed and the question alone, not on the rows before it or the process.
    """

    def __init__(self, load: Callable[[], Docs], *, first_n: bool) -> None:
        self.load, self.first_n, self.seed = load, first_n, 0.0

    @cached_property
    def pool(self) -> Docs:
        return self.load()

    def set_rnd(self, seed: int | None) -> None:
        self.seed = random.Random(seed).random()

    def sample(self, n: int, question: str) -> list[Row]:
        size, tried = len(self.pool), 0
        while tried < size:
            tried = min(size, 2 * tried + n + 1)
            places = (
                range(tried) if self.first_n else random.Random(f"{self.seed}{question}").sample(range(size), tried)
            )
            others = [doc for place in places if problem_of(doc := self.pool[place]).question != question]
            if len(others) >= n:
                return others[:n]
        raise UsageError(f"--num_fewshot {n} needs that many other problems, and the data has {size} in all. Lower it.")


class Prompter:
    """Lays messages out as lm-eval does, but gives a base model a blank line after the system prompt."""

    def __init__(
        self,
        task: "FinalAnswerTask",
        *,
        system_instruction: str | None = None,
        apply_chat_template: bool = False,
        fewshot_as_multiturn: bool = False,
        chat_template: Callable[..., Any] | None = None,
        **_: Any,
    ) -> None:
        self.task, self.instruction, self.multiturn = task, system_instruction, fewshot_as_multiturn
        self.template = chat_template if apply_chat_template else None

    @cached_property
    def _has_system_role(self) -> bool:
        """lm-eval drops the system message, with our request for a box, if the template refuses it."""
        assert self.template
        probe = [{"role": "system", "content": "Keep this line."}, {"role": "user", "content": "?"}]
        try:
            if "Keep this line." in prompt_text(self.template(probe, add_generation_prompt=True)):
                return True
        except Exception:  # a fault that is not about the role will come again
            pass
        log.warning(f"{self.task.task_name}: the chat template has no system role, so the user's turn gets its text.")
        return False

    def _example(self, doc: Row) -> list[Any]:
        task, problem, how = self.task, problem_of(doc), self.task.fewshot_cfg
        text = task.config.doc_to_text if task.spec.kind.options.prompt_template else how.doc_to_text
        is_own_form = how.doc_to_target != task.config.doc_to_target
        return list(
            task.build_qa_turn(
                q=question_text(text or task.config.doc_to_text, doc, problem),
                a=str(field(how.doc_to_target, doc)) if is_own_form else task.spec.kind.example(doc, problem),
                gen_prefix=field(how.gen_prefix, doc, may_be_text=True),
                tgt_delim=how.target_delimiter,
                few_delim=how.fewshot_delimiter,
            )
        )

    def prompt(self, doc: Row, problem: Problem, shots: int, prefix: str | None) -> Any:
        task, spec = self.task, self.task.spec
        own = str(field(spec.system_prompt, doc)) if spec.system_is_template else spec.system_prompt
        messages = []
        if system := maybe_delimit(self.instruction, own, "\n\n"):
            messages.append(Message("system", system if self.template else system.rstrip("\n") + "\n\n"))
        for example in task.sampler.sample(shots, problem.question) if shots else ():
            messages += self._example(example)
        question = question_text(task.config.doc_to_text, doc, problem)
        messages += task.build_qa_turn(q=question, gen_prefix=prefix, tgt_delim=task.config.target_delimiter)
        if not self.template:
            return "".join([message.to_text() for message in messages])
        chat = [message.to_dict() for message in messages] if self.multiturn else multiturn_to_singleturn(messages)
        if system and not self._has_system_role:
            chat = without_system_role(chat)
        return self.template(chat, add_generation_prompt=not prefix)
