"""Build prompts. The layout is lm-eval's, except that a base model gets a blank line after the system prompt."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import problem_of
from custom_metrics.data.problems import Problem
from custom_metrics.harness.config import Spec
from custom_metrics.harness.rows import Examples
from custom_metrics.harness.templates import field
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import log

Chat = list[dict[str, Any]]
Prompt = Any  # a text or, for the API back ends, a list of messages or one as JSON


def prompt_text(prompt: Prompt) -> str:
    if isinstance(prompt, str):
        return prompt
    messages = json.loads(prompt.prompt) if hasattr(prompt, "prompt") else prompt
    return "\n".join(str(message["content"]) for message in messages)


def without_system_role(chat: Chat) -> Chat:
    if chat[0]["role"] != "system":
        return chat
    return [chat[1] | {"content": f"{chat[0]['content']}\n\n{chat[1]['content']}"}, *chat[2:]]


def question_text(template: Any, doc: Row, problem: Problem) -> str:
    """Templates also get {{problem}} and {{lettered_choices}}, whatever the data calls its columns."""
    return str(field(template, doc | {"problem": problem.question, "lettered_choices": lettered_choices(problem)}))


class Form(NamedTuple):
    """How a problem or an example is written out, in the YAML's words."""

    doc_to_text: Any
    gen_prefix: Any = None
    target_delimiter: str = " "
    fewshot_delimiter: str = "\n\n"
    doc_to_target: Any = None  # None for the form of answer that the kind asks for

    def prefix(self, doc: Row) -> str:
        return str(field(self.gen_prefix, doc, may_be_text=True)) if self.gen_prefix else ""


class _Turn(NamedTuple):
    role: str
    content: str
    delimiter: str = ""  # before the next turn, where turns run together as one text


def _gap(first: str, second: str, delimiter: str) -> str:
    """The delimiter, unless one side is empty or brings its own space."""
    return delimiter if first[-1:].strip() and second[:1].strip() else ""


def _joined(first: str, second: str, delimiter: str) -> str:
    return first + _gap(first, second, delimiter) + second


def _as_text(turns: list[_Turn]) -> str:
    return "".join([turn.content + turn.delimiter for turn in turns])


def _as_one_turn(turns: list[_Turn]) -> list[_Turn]:
    """The examples and the problem as one message. A prefix of the response stays apart."""
    if turns[-1].role == "assistant":
        return [*_as_one_turn(turns[:-1]), turns[-1]]
    *examples, problem = turns
    return [_Turn("user", _as_text(examples) + problem.content)]


@dataclass
class Prompter:
    spec: Spec
    form: Form
    example_form: Form
    examples: Examples
    shots: int = 0
    instruction: str = ""  # --system_instruction
    chat_template: Callable[..., Prompt] | None = None
    multiturn: bool = False  # whether each example is a turn of its own
    has_merged_system: bool = False  # whether a system prompt had to go into the user's turn

    @cached_property
    def has_system_role(self) -> bool:
        """lm-eval drops the system message, with our request for a box, if the template refuses it."""
        assert self.chat_template
        probe = [{"role": "system", "content": "Keep this line."}, {"role": "user", "content": "?"}]
        try:
            if "Keep this line." in prompt_text(self.chat_template(probe, add_generation_prompt=True)):
                return True
        except Exception:  # a fault that is not about the role will come again
            pass
        log.warning(f"{self.spec.name}: the chat template has no system role, so the user's turn gets its text.")
        return False

    def _system(self, doc: Row) -> str:
        own = self.spec.system_prompt
        if self.spec.system_is_template:
            own = str(field(own, doc))
        return _joined(self.instruction, own, "\n\n")

    def own_text(self, doc: Row, problem: Problem) -> str:
        """All that the prompt says of this problem."""
        question = question_text(self.form.doc_to_text, doc, problem)
        return " ".join(filter(None, [self._system(doc), question, self.form.prefix(doc)]))

    def _example(self, doc: Row) -> list[_Turn]:
        form, problem = self.example_form, problem_of(doc)
        question = question_text(form.doc_to_text, doc, problem)
        prefix = form.prefix(doc)
        if form.doc_to_target is None:
            answer = self.spec.kind.example(doc, problem)
        else:
            answer = str(field(form.doc_to_target, doc))
        delimiter = _gap(question, prefix, form.target_delimiter) if prefix else form.target_delimiter
        reply = _Turn("assistant", _joined(prefix, answer, " "), form.fewshot_delimiter)
        return [_Turn("user", question, delimiter), reply]

    def prompt(self, doc: Row, problem: Problem, prefix: str) -> Prompt:
        turns = []
        if self.shots:
            for example in self.examples.sample(self.shots, problem.question):
                turns += self._example(example)
        question = question_text(self.form.doc_to_text, doc, problem)
        if prefix:
            turns += [_Turn("user", question, _gap(question, prefix, self.form.target_delimiter))]
            turns += [_Turn("assistant", prefix)]
        else:
            turns += [_Turn("user", question)]
        system = self._system(doc)
        if not self.chat_template:
            paragraph = system.rstrip("\n") + "\n\n" if system else ""
            return paragraph + _as_text(turns)

        if not self.multiturn:
            turns = _as_one_turn(turns)
        chat: Chat = [{"role": turn.role, "content": turn.content} for turn in turns]
        if system:
            chat.insert(0, {"role": "system", "content": system})
            if not self.has_system_role:
                chat = without_system_role(chat)
                self.has_merged_system = True
        return self.chat_template(chat, add_generation_prompt=not prefix)
