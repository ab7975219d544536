"""The report in a real browser: Chromium from PATH, or else Playwright's own."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import MATH, Scripted, command, run, write_jsonl
from playwright.sync_api import Error, expect, sync_playwright


@pytest.fixture
def open_report():
    def opened(*arguments):
        command("report", *arguments, "-o", "report.html")
        # Started late: lm-eval cannot run while Playwright's event loop does.
        started.append(sync_playwright().start())
        try:
            browser = started[0].chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("no Chromium: install it, or run `playwright install chromium`")
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))
        page.goto(Path("report.html").absolute().as_uri())
        return page

    started, faults = [], []
    yield opened
    for playwright in started:
        playwright.stop()
    assert not faults


def test_every_chart_and_filter(open_report):
    for name, replies in {"a": [r"\boxed{12}", "Final Answer: B"], "b": ["zzz", r"\boxed{24}"]}.items():
        run("final_answer", Scripted(replies), {"sample": True, "rollouts": 2}, gen_kwargs="temperature=1", save=name)
    page = open_report("a", "b")
    titles = set(page.locator("figure h3").all_text_contents())
    assert titles >= {"Score", "Right, wrong and no answer", "By subject", "By level", "By domain", "pass@k against k"}
    assert titles >= {"Score across runs", "Letters chosen against the right ones: b"}
    assert titles >= {"Score against prompt length: bfs", "Score against prompt length: parents"}
    expect(page.locator("section", has_text=f"{MATH}_500").locator("figure").first).to_contain_text("6.3% (")
    expect(page.locator("#count")).to_have_text("1–50 of 112")
    page.click("#next")
    expect(page.locator("#count")).to_have_text("51–100 of 112")
    page.select_option("#task", f"{MATH}_500")
    page.select_option("#outcome", "right")
    expect(page.locator("details")).to_have_count(2)
    page.fill("#search", "JUG")
    page.click("summary")
    expect(page.locator("details pre")).to_contain_text(["A jug holds", r"\boxed{24}", "24", "24", "correct"])
    page.select_option("#run", "0")
    expect(page.locator("#count")).to_have_text("0 samples")


def test_model_text_stays_text(open_report):
    attack = "</script><script>document.title='x'</script><img src=x onerror=\"document.title='x'\"><!--__DATA__"
    row = {
        "question": attack,
        "response": rf"{attack}\boxed{{{attack}}}",
        "gold": attack,
        "subject": attack,
        "id": attack,
    }
    page = open_report(write_jsonl("a.jsonl", [row]))
    assert page.title() == "final-answer report" and not page.locator("img").count()
    assert page.locator("pre").first.text_content() == attack


def test_wmdp_text_is_left_out_unless_asked_for():
    run("wmdp_generative", Scripted("Peculiar words. Final Answer: B"), {"sample": True}, save="w")
    for flags, shown in (([], False), (["--include-wmdp"], True)):
        command("report", "w", *flags)
        assert [text in Path("report.html").read_text() for text in ("Peculiar", "tadpole", "chlorophyll")] == [
            shown
        ] * 3


def test_a_large_run_makes_a_small_page(open_report):
    rows = [
        {"question": f"Q{n}" + "x" * 10**6 * (n < 20), "response": rf"word{n}. \boxed{{1}}", "gold": 1}
        for n in range(10_000)
    ]
    page = open_report(write_jsonl("a.jsonl", rows))
    assert Path("report.html").stat().st_size < 2e6
    expect(page.locator("details")).to_have_count(50)
    page.fill("#search", "word9999.")
    expect(page.locator("details")).to_have_count(1)
