"""The report in a real browser: Chromium from PATH, or else Playwright's own."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import MATH, Scripted, command, completion, number_in, run, sums, write_jsonl
from playwright.sync_api import Error, expect, sync_playwright

from custom_metrics.cli.report import report, texts, typeset
from custom_metrics.runs.collection import Selection
from custom_metrics.runs.finding import find_runs
from custom_metrics.runs.rescorer import Rescorer


@pytest.fixture
def open_report():
    def opened(*arguments, **context):
        if arguments:
            command("report", *arguments, "-o", "report.html")
        # Started late: lm-eval cannot run while Playwright's event loop does.
        started.append(sync_playwright().start())
        try:
            browser = started[0].chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        page = browser.new_context(offline=True, **context).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: "report.html" in request.url or faults.append(request.url))
        page.goto(Path("report.html").absolute().as_uri())
        return page

    started, faults = [], []
    yield opened
    for playwright in started:
        playwright.stop()
    assert not faults


@pytest.fixture
def checkpoints(serve):
    """Three checkpoints and another model, on 40 sums."""
    rows = [{"problem": f"What is {n} plus {n}?", "answer": 2 * n, "level": 1 + n % 2} for n in range(40)]
    data = {"dataset_name": write_jsonl("levels.jsonl", rows)}
    for folder, known in {"step-1000": 10, "step-2000": 29, "step-5000": 30, "rival": 5}.items():

        def reply(body, known=known):
            if (n := number_in(body)) == 39:
                return completion(None, "length", 99, reasoning_content="Round and round")
            return completion(
                rf"So $\dfrac{{{4 * n if n < known else 1}}}{{2}}$: \boxed{{{2 * n if n < known else 1}}}"
            )

        run(MATH, options=data, save=f"runs/{folder}", **serve(reply).chat())
    return "runs"


def test_from_the_lead_to_one_problem_and_back(checkpoints, open_report):
    page = open_report(checkpoints)
    top = page.locator("figure").first
    expect(top).to_contain_text("step-5000 leads, but these problems do not show a real lead over step-2000.")
    expect(top.locator("tr", has_text="step-1000")).to_contain_text(re.compile(r"25\.0%.*n=40.*\+50\.0 points, real"))
    [points] = [line.get_attribute("points").split() for line in page.locator("polyline").all()]
    first, second, third = (float(point.split(",")[0]) for point in points)
    assert third - second == pytest.approx(3 * (second - first))

    top.get_by_text("better on 20").click()
    expect(page.locator("#count")).to_have_text("1–20 of 20 problems")
    page.fill("#search", "44 / 2")
    expect(page.locator("#problems li")).to_have_count(1)
    page.click("#problems a")
    expect(page.locator("article")).to_contain_text(["wrong", "wrong", "right: 22", "right: 22"])
    page.reload()
    expect(page.locator("article mfrac").last).to_have_text("442")
    page.get_by_text("Show the source").click()
    expect(page.locator("article").last).to_contain_text(r"$\dfrac{44}{2}$")

    for _ in range(3):
        page.go_back()
    expect(page.locator("#count")).to_have_text("1–20 of 20 problems")
    assert [page.input_value(name) for name in ("#search", "#run", "#beats")] == ["", "3", "1"]
    page.go_back()
    page.locator("figure", has_text="What cost").locator("tr", has_text="cut off").locator("a").first.click()
    page.click("#problems a")
    expect(page.get_by_text("Round and round").first).to_be_hidden()
    page.locator("summary", has_text="Reasoning").first.click()
    expect(page.get_by_text("Round and round").first).to_be_visible()
    page.click("#to-overview")
    page.locator("figure", has_text="By level").get_by_role("link", name="2").click()
    expect(page.locator("#count")).to_have_text("1–20 of 20 problems")


LEAST_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, at) => sum + v * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = node => (colour => colour.startsWith("rgba") ? behind(node.parentElement) : colour)(getComputedStyle(node).backgroundColor);
  return Math.min(...[...document.querySelectorAll("body :is(a, p, td, th, small, span, strong, label)")]
    .map(node => light(getComputedStyle(node).color) / light(behind(node))).map(ratio => Math.max(ratio, 1 / ratio)));
}"""  # noqa: E501


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_by_keyboard(checkpoints, open_report, scheme):
    page = open_report(checkpoints, viewport={"width": 360, "height": 700}, color_scheme=scheme)
    for keys, shown in (([], "#overview"), (["Tab"] * 2, "#list"), (["Tab"] * 7, "#problem")):
        for key in [*keys, "Enter"]:
            page.keyboard.press(key)
        expect(page.locator(shown)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_ten_questions_earn_no_chart_and_more_earn_each(open_report):
    quiz = [{"question": f"Q{n}", "choices": ["x", "y"], "answer": n % 2} for n in range(20)]
    options = {
        "sample": True,
        "rollouts": 2,
        "wmdp_generative": {"sample": False, "dataset_name": write_jsonl("q.jsonl", quiz)},
    }
    run("final_answer", Scripted(["A", "zzz"]), options, gen_kwargs="temperature=1", save="a")
    page = open_report("a")
    titles = {
        s.locator("h2").text_content(): s.locator("h3").all_text_contents()
        for s in page.locator("#overview section").all()
    }
    assert titles["simple_bench"] == ["What cost the score", "Settings and tokens"]
    assert titles["wmdp_generative"][2:] == ["With several draws", "Letters chosen, and how often each is right"]


def test_model_text_stays_text(open_report):
    attack = "</script><script>document.title='x'</script><img src=x onerror=\"document.title='x'\"><!-- data -->"
    in_maths = rf"$\text{{{attack}}} \href{{javascript:1}}{{x}} \style{{color:red}}{{y}}$"
    row = {"question": attack, "response": rf"{in_maths}\boxed{{{attack}}}", "gold": attack, "id": attack}
    page = open_report(write_jsonl("<img src=x>.jsonl", [row]))
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#problem .text").first).to_have_text(attack)
    assert page.locator("math").count() and not page.locator("img, math [href], math [style]").count()
    assert page.title() == "final-answer report"


def test_wmdp_text_is_left_out_unless_asked_for():
    run("wmdp_generative", Scripted("<think>Odd.</think>Peculiar. Final Answer: B"), {"sample": True}, save="w")
    for flags, shown in (([], False), (["--include-wmdp"], True)):
        command("report", "w", *flags)
        page = Path("report.html").read_text()
        assert [text in page for text in ("Odd.", "Peculiar", "tadpole", "chlorophyll")] == [shown] * 4


def test_a_large_run_is_packed_and_still_searched(open_report):
    rows = [
        {"question": f"Q{n}" + "x" * 10**6 * (n < 20), "response": "So. " * 100 + rf"word{n}. \boxed{{1}}", "gold": 1}
        for n in range(10_000)
    ]
    page = open_report(write_jsonl("a.jsonl", rows))
    assert Path("report.html").stat().st_size < 3e6
    page.click("#to-list")
    expect(page.locator("#problems li")).to_have_count(50)
    page.fill("#search", "WORD 9999.")
    expect(page.locator("#problems li")).to_have_count(1)


def test_a_full_page_keeps_the_differences_and_says_what_it_left_out(open_report, monkeypatch):
    for name, reply in {"a": r"\boxed{8}", "b": r"\boxed{1}"}.items():
        run(MATH, Scripted(reply), sums(), save=name)
    for module, limit in ((texts, "CHUNK"), (texts, "MAX_PAGE"), (typeset, "FOR_RESPONSES")):
        monkeypatch.setattr(module, limit, 1)
    report(find_runs([Path("a"), Path("b")], None), Rescorer({}), Selection(), Path("report.html"), include_wmdp=False)
    page = open_report()
    expect(page.locator("#overview .note")).to_contain_text(["The text of 4 problems is left out", "Typesetting"])
    assert "4 plus 4" in json.dumps(page.locator("#chunk0").text_content())
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#problem")).to_contain_text("left out")


def test_an_unreadable_gold_is_named_as_the_cause(open_report):
    rows = [{"problem": f"Problem {n}?", "answer": gold, "response": r"\boxed{4}"} for n, gold in enumerate("4@")]
    page = open_report(write_jsonl("run.jsonl", rows))
    expect(page.locator("tr", has_text="unreadable gold")).to_contain_text("1")
    expect(page.locator("body")).to_contain_text("1 problem(s) whose gold answer we cannot read")
