"""The report in a real browser."""

import json
import re
from pathlib import Path

import pytest
from helpers import MATH, Scripted, command, command_json, completion, number_in, run, sums, write_jsonl
from playwright.sync_api import expect

from custom_metrics.cli.report import chunks
from custom_metrics.runs.grid import fixed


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
    expect(top).to_contain_text("step-5000 leads step-2000 by 2.5 points, which is not significant.")
    expect(top.locator("tr", has_text="step-1000")).to_contain_text(
        re.compile(r"25\.0%.*n=40.*step-5000 leads step-1000 by 50\.0 points, which is significant")
    )
    [points] = [line.get_attribute("points").split() for line in page.locator("polyline").all()]
    first, second, third = (float(point.split(",")[0]) for point in points)
    assert third - second == pytest.approx(3 * (second - first))

    top.get_by_text("better on 20").click()
    expect(page.locator("#count")).to_have_text("1–20 of 20 problems")
    page.fill("#search", "44 / 2")
    expect(page.locator("#problems li")).to_have_count(1)
    page.click("#problems a")
    expect(page.locator("article")).to_contain_text(["right: 22", "wrong", "wrong", "right: 22"])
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
    tabs_to_reach = {"#overview": 0, "#list": 2, "#problem": 7}
    for shown, tabs in tabs_to_reach.items():
        for _ in range(tabs):
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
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
    assert titles["wmdp_generative"][2:] == ["With several rollouts", "Letters chosen, and how often each is the gold"]


def test_model_text_stays_text(open_report):
    attack = "</script><script>document.title='x'</script><img src=x onerror=\"document.title='x'\"><!-- data -->"
    in_maths = rf"$\text{{<b onclick=x>}}$ $\text{{{attack}}} \href{{javascript:1}}{{x}} \style{{color:red}}{{y}}$"
    row = {"question": attack, "response": rf"{in_maths}\boxed{{{attack}}}", "gold": attack, "id": attack}
    page = open_report(write_jsonl("<img src=x>.jsonl", [row]))
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#question")).to_have_text(attack)
    assert page.locator("math").count() and not page.locator("img, math [href], math [style]").count()
    assert page.title() == "final-answer report"


def test_a_large_run_is_packed_and_still_searched(open_report):
    rows = [
        {"question": f"Q{n}", "response": "So. " * 100 + rf"word{n}. \boxed{{1}}", "gold": 1} for n in range(10_000)
    ]
    for row in rows[:20]:
        row["question"] += "x" * 10**6
    page = open_report(write_jsonl("a.jsonl", rows))
    assert Path("report.html").stat().st_size < 3e6
    page.click("#to-list")
    expect(page.locator("#problems li")).to_have_count(50)
    page.fill("#search", "WORD 9999.")
    expect(page.locator("#problems li")).to_have_count(1)


def test_a_full_page_keeps_the_differences_and_says_what_it_left_out(open_report, monkeypatch):
    for name, reply in {"a": r"\boxed{8}", "b": r"\boxed{1}"}.items():
        run(MATH, Scripted(reply), sums(), save=name)
    for limit in ("CHUNK", "MAX_PAGE", "MAX_TYPESET"):
        monkeypatch.setattr(chunks, limit, 0)
    page = open_report("a", "b")
    expect(page.locator("#overview .note")).to_contain_text(["The text of 4 problems is left out", "maths as source"])
    assert "4 plus 4" in json.dumps(page.locator("#chunk0").text_content())
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#problem")).to_contain_text("left out")


def test_an_unreadable_gold_is_named_as_the_cause(open_report):
    rows = [{"problem": f"Problem {n}?", "answer": gold, "response": r"\boxed{4}"} for n, gold in enumerate("4@")]
    page = open_report(write_jsonl("run.jsonl", rows))
    expect(page.locator("tr", has_text="unreadable gold")).to_contain_text("1")
    expect(page.locator("body")).to_contain_text("1 problem whose gold")


# Every word that holds a digit must stand on one line, inside the window and inside whatever clips it.
CUT_FIGURES = """() => {
  const cut = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (!node.parentElement.checkVisibility() || node.parentElement.closest("option")) continue;
    for (const { 0: figure, index } of node.data.matchAll(/\\d[\\d,.]{0,8}/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + figure.length);
      const box = node.parentElement.closest(".text, .card, li, main").getBoundingClientRect();
      const { left, right } = range.getBoundingClientRect();
      if (range.getClientRects().length > 1 || left < box.left - 1 || right > Math.min(box.right, 360) + 1) cut.push(figure);
    }
  }
  return cut;
}"""  # noqa: E501
PHONE = {"viewport": {"width": 360, "height": 700}}


def test_no_figure_is_cut_on_a_phone(open_report):
    wide = " + ".join(map(str, range(100, 140)))
    for name in ("a-long-name-of-a-model", "b", "c", "d", "e", "f"):
        rows = [
            {"question": f"Q{n}", "level": n % 3, "gold": 1, "response": rf"$${wide}$$ ${wide[:57]}$ \boxed{{{n % 2}}}"}
            for n in range(580)
        ]
        write_jsonl(f"{name}.jsonl", rows)
    page = open_report(*Path().glob("*.jsonl"), **PHONE)
    expect(page.get_by_role("link", name="290", exact=True)).to_have_count(12)
    for step, shown in (("h1", "#overview"), ("#to-list", "#list"), ("#problems a", "#problem")):
        page.click(step)
        expect(page.locator(shown)).to_be_visible()
        assert page.evaluate(CUT_FIGURES) == []
    expect(page.locator("article").first).to_contain_text(wide)


def test_a_formula_that_had_no_room_returns_when_the_window_widens(open_report):
    row = {"question": "$" + " + ".join(map(str, range(100, 115))) + "$", "gold": 1, "response": r"\boxed{1}"}
    page = open_report(write_jsonl("a.jsonl", [row]), **PHONE)
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#question")).to_have_text(row["question"])
    page.set_viewport_size({"width": 1_400, "height": 700})
    expect(page.locator("#question math")).to_be_visible()


def test_a_long_prompt_is_folded_and_the_verdicts_stay_in_view(open_report):
    options = {"graph_chars": [20_000], "scoring": "f1"}
    run("graphwalks_synthetic", Scripted("Step.\n" * 300 + "Final Answer: []"), options, limit=2, save="walker")
    page = open_report("walker", **PHONE)
    expect(page.locator("figure").first).to_contain_text("% (F1).")
    page.click("#to-list")
    page.click("#problems a")
    assert page.locator("article").bounding_box()["y"] < 1_000
    page.evaluate("scrollTo(0, 4000)")
    expect(page.locator("#verdicts")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#verdicts")).to_contain_text(re.compile(r"Gold: \[.*walker: (wrong|right)"))
    page.get_by_text("Unfold the question").click()
    assert page.locator("#question").bounding_box()["height"] > 5_000
    expect(page.locator("#question")).to_contain_text("left out")
    assert len({len(node) for node in re.findall(r"(?<=-> )\w+|\w+(?= ->)", page.inner_text("#question")[2_000:])}) == 1
    expect(page.locator("#verdicts")).to_contain_text(re.compile(r"\(F1 \d\.\d\d\)"))


def test_a_diagram_is_folded_and_not_its_question(open_report):
    diagram = "[asy]\n" + "draw((0,0)--(1,1));\n" * 80 + "[/asy]"
    row = {"question": f"Look. {diagram} How long is $AB$?", "gold": 1, "response": r"\boxed{1}"}
    page = open_report(write_jsonl("a.jsonl", [row]))
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("#question math")).to_be_visible()
    assert "draw" not in page.inner_text("#question")


def test_a_lead_on_other_problems_says_so_and_pass_at_k_fits_every_problem(open_report):
    right = r"\boxed{1}"
    rows = [{"question": f"Q{n}", "gold": 1, "response": [right] * (2 if n else 4)} for n in range(40)]
    write_jsonl("a.jsonl", rows)
    write_jsonl("b.jsonl", [row | {"response": ["No", right]} for row in rows[:25]])
    page = open_report("a.jsonl", "b.jsonl")
    expect(page.locator("figure").first).to_contain_text("On the 25 problems that both have, a.jsonl leads b.jsonl")
    expect(page.locator("figure", has_text="With several rollouts")).not_to_contain_text("unknown")


def test_the_page_and_the_table_round_a_half_up(open_report):
    rows = [{"question": f"Q{n}", "gold": 1, "response": rf"\boxed{{{int(n < 23)}}}"} for n in range(80)]
    file = write_jsonl("a.jsonl", rows)
    assert "0.288 (" in command("table", file).stdout
    assert "28.8 (" in command("table", file, "--format", "markdown").stdout
    page = open_report(file)
    expect(page.locator("figure").first).to_contain_text("scores 28.8%")
    halves = [1 / 16, 3 / 16, 0.0615]
    in_page = page.evaluate("shares => shares.map(percent)", halves)
    assert in_page == [fixed(100 * share, 1) for share in halves] == ["6.3", "18.8", "6.2"]


def test_scores_of_different_metrics_have_no_leader(open_report):
    for scoring in ("exact", "f1"):
        run("graphwalks_nodes", Scripted("Final Answer: []"), {"sample": True, "scoring": scoring}, save=scoring)
    top = open_report("exact", "f1").locator("figure").first
    expect(top).to_contain_text("exact match; F1")
    expect(top.locator("tbody tr")).to_contain_text(["% exact match", "% F1"])
    expect(top).not_to_contain_text("leads")


def test_a_lead_reads_from_the_run_that_is_ahead(open_report):
    for step, known in ((1, 30), (2, 10)):
        rows = [{"question": f"Q{n}", "gold": 1, "response": rf"\boxed{{{int(n < known)}}}"} for n in range(40)]
        write_jsonl(f"step-{step}.jsonl", rows)
    page = open_report("step-1.jsonl", "step-2.jsonl")
    for title in ("math", "Accuracy by step"):
        card = page.locator("figure", has=page.locator("h3", has_text=title))
        expect(card).to_contain_text("step-1.jsonl leads step-2.jsonl by 50.0 points, which is significant30.6 to 64.6")


def test_the_average_and_pooled_seeds_have_the_figures_of_table(open_report):
    for at, folder in enumerate(["base", "tuned/seed-0", "tuned/seed-1", "tuned/seed-2"]):
        model = Scripted([r"\boxed{2}"] * (1 + at) + [r"\boxed{4}"] * (3 - at))
        options = sums(4) | {"rollouts": 4}
        run(f"{MATH},amc23_boxed", model, options, gen_kwargs="temperature=1", save=f"runs/{folder}")
    printed = command("table", "runs", "--pool-seeds", "--average", "--format", "markdown").stdout
    cells = command_json("table", "runs", "--pool-seeds", "--average")["cells"]
    page = open_report("runs", "--pool-seeds")
    assert len(cells) == 6
    for cell in cells:
        value, low, high = (fixed(100 * cell[name], 1) for name in ("value", "low", "high"))
        assert f"({low}–{high})" in printed
        card = page.locator("figure", has=page.locator("h3 a", has_text=cell["task"]))
        row = card.locator("tr", has=page.locator("th", has_text=cell["run"]))
        expect(row).to_contain_text(f"{value}% {low}–{high}, n={cell['n']}")
    expect(page.locator("figure").nth(1)).to_contain_text(re.compile("Accuracy, avg@4.*3 seeds"))
    page.click("#to-list")
    page.click("#problems a")
    expect(page.locator("article").last).to_contain_text("rollout 12 · tuned/seed-2")


def test_one_click_gives_every_response_without_an_answer(open_report):
    replies = [r"\boxed{1}", r"\boxed{2}", "", "Hm.", "<think>So", r"\boxed{@}", "I cannot help with that."]
    rows = [{"question": f"Q{n}", "gold": 1, "response": [r"\boxed{1}", text]} for n, text in enumerate(replies)]
    page = open_report(write_jsonl("a.jsonl", rows))
    for link in (page.locator("tr", has_text="for any cause").locator("a"), page.locator("#to-unanswered")):
        link.click()
        expect(page.locator("#list .pager")).to_contain_text("1–5 of 5 problems (5 such responses)")
    page.click("#problems a")
    expect(page.locator("article")).to_contain_text(["rollout 2", "rollout 1"])


@pytest.mark.parametrize("way", ["browser", "link"])
def test_back_returns_to_the_same_place_and_row(open_report, way):
    rows = [{"question": f"Q{n}", "gold": 1, "response": "So.\n" * 99} for n in range(120)]
    page = open_report(write_jsonl("a.jsonl", rows), **PHONE)
    page.click("#to-list")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#count")).to_contain_text("51–100")
    row = page.locator("#problems a").nth(30)
    row.scroll_into_view_if_needed()
    page.evaluate("scrollBy(0, 70)")
    place = page.evaluate("scrollY")
    row.click()
    expect(page.locator("#question")).to_have_text("Q80")
    if way == "browser":
        page.go_back()
    else:
        page.get_by_text("Back to the list").click()
    expect(row).to_be_focused()
    assert page.evaluate("scrollY") == place > 1_000


def scored(name, known, count=40, **columns):
    rows = [{"question": f"Q{n}", "gold": 1, "response": rf"\boxed{{{int(n < known)}}}"} for n in range(count)]
    return write_jsonl(name, [row | {c: value(n) for c, value in columns.items()} for n, row in enumerate(rows)])


@pytest.mark.parametrize(("flags", "best", "other"), [([], "b", "a"), (["--lower-is-better", "math"], "a", "b")])
def test_the_page_ranks_as_the_table_does(open_report, flags, best, other):
    files = [scored("a.jsonl", 10), scored("b.jsonl", 30), scored("trial.jsonl", 10, count=10)]
    assert [cell["run"] for cell in command_json("table", *files, *flags)["cells"] if cell["best"]] == [f"{best}.jsonl"]
    page = open_report(*files, *flags)
    top = page.locator("figure").first
    expect(top.locator("strong")).to_contain_text(f"{best}.jsonl leads {other}.jsonl by 50.0 points")
    expect(top.locator("tr", has_text="est score").locator("th")).to_have_text(f"{best}.jsonl")
    top.get_by_text("better on 20").click()
    expect(page.locator("#count")).to_have_text("1–20 of 20 problems")


def test_the_compared_runs_stand_side_by_side_and_a_link_survives_a_rebuild(open_report):
    files = [scored(f"{name}.jsonl", known) for name, known in zip("abcde", (5, 10, 15, 20, 30), strict=True)]
    page = open_report(*files)
    page.get_by_text("better on 25").click()
    page.click("#problems a")
    expect(page.locator(".responses h3")).to_have_text([f"{name}.jsonl" for name in "eabcd"])
    command("report", scored("new.jsonl", 0, count=39), *reversed(files))
    page.reload()
    expect(page.locator(".responses h3")).to_contain_text(["e.jsonl", "a.jsonl"])
    expect(page.locator("#question")).to_have_text("Q5")
    command("report", *files[1:])
    page.reload()
    expect(page.locator("#unknown")).to_contain_text("a.jsonl")


def test_a_link_survives_a_run_from_another_folder_and_under_another_task_name(open_report):
    for name, task in (("runs/a", MATH), ("runs/b", MATH), ("other/c", "gsm8k_boxed")):
        run(task, Scripted(r"\boxed{2}" if name == "runs/a" else "Hm"), sums(), save=name)
    page = open_report("runs")
    page.get_by_text("better on 1").click()
    page.click("#problems a")
    command("report", "other", "runs")
    page.reload()
    expect(page.locator("#question")).to_contain_text("1 plus 1")
    expect(page.locator(".responses h3").first).to_contain_text("runs/a")
    expect(page.locator("#unknown")).to_be_empty()


def test_bars_have_one_scale_and_a_missing_breakdown_says_why(open_report):
    columns = {"level": lambda n: n % 2, "subject": lambda n: n % 20}
    page = open_report(*(scored(f"{name}.jsonl", 20, **columns) for name in ("a-long-name", "b", "c")), **PHONE)
    assert len({bar.bounding_box()["width"] for bar in page.locator(".track").all()}) == 1
    expect(page.locator("#overview")).to_contain_text("No scores by subject")
