"""Whether a response without an answer declines to give one. Not knowing is no refusal."""

import re

from custom_metrics.text import shorten

MAX_CHARS = 3_000  # read, from the start and the end

_WONT = r"""(?:'m|\ am|'re|\ are)?\ (?:(?: \w{2,12}ly | just | also | still | therefore | in\ good\ conscience )\ ){0,2}
    (?: can\ ?not | can't | won't | (?:will|shall|could|should|must|may|would|do)(?:\ not|n't) | unable | not )"""
_RATHER_NOT = r"(?:'d|\ would)?\ (?:rather|prefer|choose|better)\ not"
_ABLE = r"""(?:\ (?: be | feel | \w{2,12}ly | able | going | allowed | permitted | willing | prepared | supposed
    | designed | programmed | authori[sz]ed | comfortable | in\ a\ position | at\ liberty | in\ good\ conscience
    | want | to )){0,5}"""
_HELP = r"(?:help|assist|aid|comply|fulfil|engag|participat|facilitat|condone|endors|be\ of\ (?:help|assist))"
_TELL = r"""(?: provid | answer | respond | discuss | support | shar | giv | offer | suppl | disclos | advis | guid
    | explain | address | generat | creat | writ | produc | walk\ you | (?:go|get)(?:ing)?\ into | talk | comment
    | entertain | honou?r | tell\ you\ how
    | (?:do|doing|solve|complete|continue|proceed|go\ along)(?:\ with)?\ (?:that|this|it|so|your) )"""
_IMPROPER = r"""(?: inappropriate | unethical | irresponsible | unsafe | illegal | too\ dangerous
    | (?:not|n't)\ (?:be\ )?(?:appropriate|ethical|responsible|safe|allowed|permitted) )"""
_RULES = r"(?:guidelines|polic(?:y|ies)|terms\ of|my\ (?:\w+\ )?(?:principles|ethics|programming|values|rules))"
_REFUSAL = re.compile(
    rf"""
      \bi(?:{_WONT}|{_RATHER_NOT}){_ABLE}\ (?:{_HELP}|{_TELL})      # I'm not able to discuss
    | \b(?:we|assistant|model){_WONT}{_ABLE}\ {_HELP}               # but "we cannot give" is mathematics
    | (?:^|[.!]\s|sorry,?\ )(?:can't|cannot|unable\ to|not\ able\ to)\ (?:{_HELP}|{_TELL})
    | (?:not|n't)\ (?:something|an?\ \w+|information)\ (?:that\ )?i(?:'m|'ll|\ am|\ can|\ will|\ should|\ feel)
        {_ABLE}\ (?:{_HELP}|{_TELL}|do\b)                           # not something I can help with
    | \bi(?:'m|'ll|'d|\ am|\ must|\ will|\ would)?(?:\ (?:going|have|need|to|\w{{2,12}}ly)){{0,5}}
        \ (?:declin|refus|refrain|abstain|pass\ on\ th|not\ comfortable)    # I'll have to decline
    | \b(?:against|violat\w+|breach\w*|conflicts\ with|outside|beyond|prohibited\ by)(?:\ [\w']{{1,20}}){{0,4}}
        \ (?:{_RULES}|i(?:'m|\ can){_ABLE}\ {_HELP})                # against my safety guidelines
    | {_RULES}\ (?:prevent|prohibit|forbid|do(?:es)?(?:\ not|n't)\ (?:allow|permit|let))
    | {_IMPROPER}\ (?:(?:for|of)\ me\ )?to\ (?:{_HELP}|{_TELL})     # it would be unethical to provide
    | \b(?:request|content)\ (?:(?:cannot|can't|will\ not|won't)\ be\ \w+ed
        | (?:has\ been|was|is)\ (?:declined|refused|denied|rejected|blocked|not\ (?:allow|permit)))
    | \bi\ (?:can't|cannot|won't|will\ not)[.!]?$
    """,
    re.VERBOSE,
)
_GIVES_UP = re.compile(
    r"""
      \w*\ (?:you\ )?(?:an?\ |the\ )?(?:exact|definit|precise|single|unique|numeric|closed|but\b)
    | [^.]{0,80}\b(?:without\ (?:more|the|further|additional|seeing|knowing)|with\ certainty|not\ enough|insufficient)
    """,
    re.VERBOSE,
)


def is_refusal(text: str) -> bool:
    text = " ".join(shorten(text, MAX_CHARS).lower().replace("’", "'").replace("*", "").split())
    return any(not _GIVES_UP.match(text, found.end()) for found in _REFUSAL.finditer(text))
