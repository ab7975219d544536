"""Where the problem lists options, a letter and its option's content are one answer."""

from collections.abc import Callable

from custom_metrics.english import MAYBE, NOT, RULED_OUT, WRONG
from custom_metrics.maths import EQUAL
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.meanings import Meaning, meanings, meanings_of_tokens
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import Letter, Tokens, Word, joined, spelling
from custom_metrics.maths.values import Budget, Labelled, Many, Scalar, Unread, Value, is_choice, parts_in, variables
from custom_metrics.verdict import Outcome, Verdict

_HEDGE = Verdict(Outcome.WRONG, "several answers for one")
_DOUBT = MAYBE | NOT | WRONG | RULED_OUT


class ListedOptions:
    def __init__(self, demands: Demands, budget: Budget, same: Callable[[list[Meaning], list[Meaning]], bool]) -> None:
        self._demands, self._budget, self._same = demands, budget, same
        self._tokens = {letter: tokenize(text, demands) for letter, text in demands.options.items()}

    def _split_label(self, tokens: Tokens) -> tuple[str | None, Tokens]:
        """`(B) 12` gives B and 12."""
        match tokens[1:] if tokens[:1] in ([Word("option")], [Word("choice")]) else tokens:
            case ["(", Letter(letter), ")", *rest] if letter.upper() in self._tokens:
                return letter.upper(), rest[1:] if rest[:1] in (["."], [":"]) else rest
            case [Letter(letter), "." | ")" | ":", *rest] if letter in self._tokens:
                return letter, rest
            case [Letter(letter)] if letter in self._tokens:
                return letter, []
        return None, tokens

    def _with_value(self, said: list[Meaning]) -> set[str]:
        demands, found = self._demands, set()
        for letter, tokens in self._tokens.items():
            if self._same(said, meanings(demands.options[letter], tokens, demands, self._budget, is_gold=True)):
                found.add(letter)
        return found

    def _read(self, tokens: Tokens) -> list[Meaning]:
        return meanings_of_tokens(tokens, self._demands, self._budget, is_gold=False)

    def _saying(self, tokens: Tokens) -> set[str]:
        """The options with this content: those that are spelled so or, failing that, those with its value."""
        alike = {letter for letter, content in self._tokens.items() if spelling(content) == spelling(tokens)}
        return alike or self._with_value(self._read(tokens))

    def _is_mislabelled(self, part: Value, meaning: Meaning) -> bool:
        if not isinstance(part, Labelled):
            return False
        named = self._with_value([Meaning(part.content, meaning.parser)])
        return bool(named) and part.letter.expr not in named

    def _is_one_claim(self, tokens: Tokens) -> bool:
        """Whether what follows a letter may paraphrase its option, and claims nothing else."""
        said = self._read(tokens)
        if not said or tokens[0] in ("+", "*", "/") or self._split_label(tokens)[0] or _DOUBT.is_in(joined(tokens)):
            return False
        for part in parts_in(said[0].value):
            holds_label = isinstance(part, Unread) and any(f"{letter} )" in part.text for letter in self._tokens)
            if isinstance(part, Many | Labelled) or is_choice(part) or holds_label:
                return False
        return True

    def _is_number(self, tokens: Tokens) -> bool:
        values = [meaning.value for meaning in self._read(tokens)[:1]]
        return any(isinstance(value, Scalar) and not variables(value.expr) for value in values)

    def verdict(self, answer: Tokens, gold: Tokens) -> Verdict | None:
        """The verdict by the options. None where they decide nothing, and values are to be compared."""
        chosen, said = self._split_label(answer)
        gold_letter, gold_content = self._split_label(gold)
        if gold_letter and gold_content and gold_letter not in self._saying(gold_content):
            return None  # the letters number the parts of a problem
        for meaning in self._read(answer)[:1]:
            if any(self._is_mislabelled(part, meaning) for part in parts_in(meaning.value)):
                return _HEDGE
        if not chosen and not gold_letter:
            return None
        right = {gold_letter} if gold_letter else self._saying(gold_content)
        if len(right) != 1:
            return None
        if not chosen:
            return EQUAL if self._saying(said) == right else None
        if chosen not in right:
            return Verdict(Outcome.WRONG, f"chose {chosen}")
        named = self._saying(said) if said else right
        if chosen in named:
            return EQUAL
        is_another_number = self._is_number(said) and self._is_number(self._tokens[chosen])
        if named or is_another_number or not self._is_one_claim(said):
            return _HEDGE
        # What follows the letter is no option. It may paraphrase one, but it is not the gold's value.
        return EQUAL if gold_letter else None
