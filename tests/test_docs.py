import re

from helpers import ROOT

import custom_metrics
from custom_metrics.kinds import EVERY_OPTION

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("tasks/*/README.md")]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_every_option_is_documented():
    assert [name for name in EVERY_OPTION if f"`{name}`" not in text("docs/tasks.md")] == []


def test_the_yaml_in_the_docs_is_the_tested_example():
    for example in ROOT.glob("examples/*/*.yaml"):
        assert text(example) in text("docs/adding-a-benchmark.md")


def test_the_python_examples_give_what_they_say():
    examples = re.findall(r"^(\w+\(.*)  # (.*)$", text("docs/readers.md"), re.M)
    functions = {name: getattr(custom_metrics, name) for name in custom_metrics.__all__}
    assert len(examples) == 5
    assert [repr(eval(call, functions)) for call, _ in examples] == [shown for _, shown in examples]


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", text(target), re.M) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)
