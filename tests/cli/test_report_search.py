"""The report's search, in a real browser."""

from helpers import write_jsonl
from playwright.sync_api import expect

# A text, queries that find it, and queries that do not.
CASES = [
    (r"$x \le 3$", ["≤", "x≤3", "x <= 3", r"x\leq 3"], ["≥", "x<3"]),
    (r"$\left( y \leq 4 \right)$", ["y ≤ 4", "(y≤4)"], []),
    (r"$\left[ z \right]$", ["[z]"], ["≤"]),
    ("so w ≥ 7", [r"w \geq 7", "w>=7"], []),
    (r"$\sin\theta \geq 0$", ["θ", "sin θ", "𝜃", "theta"], ["φ"]),
    (r"$90^\circ$ and $45^{\circ}$", ["90°", "45°", "°", "90∘"], ["45/"]),
    (r"$f \circ g$", [], ["°"]),
    ("a topic", ["topic", "TOPIC"], ["π", "“to pic”"]),
    (r"$2\pi r$", ["π", "2πr", "2 pi r"], []),
    ('the "odd one" out', ["“odd one”", "the “odd one” out", "the odd one out", "out odd"], ["“out odd”"]),
    ("it’s “even” — naïve", ['it\'s "even" - naive', "NAÏVE"], []),
    (r"$\dfrac{17}{19} + \frac34$", ["17/19", "3/4", "¾", "17 / 19 + 3/4", r"\frac{17}{19}"], ["1719"]),
    (r"$\binom{21}{23}$", [], ["21/23"]),
    (r"$\frac{a+b}{2\sqrt{k}}$", ["(a+b)/(2√k)", "√k", "sqrt(k)"], []),
    (r"$u^{2} - v_1 \not= 5 \cdot 6$", ["u²", "u^2 − v₁", "≠ 5", "5·6", "5*6"], ["u^3"]),
    ("t² = 9", ["t^2 = 9"], []),
    (r"costs \$8, or 50\% of $10,\!000$", ["$8", "costs $8", "50%", "10,000", "$"], []),
    (r"**Step 1**: \boxed{55}", ["Step 1:", r"\boxed{55}"], [r"\boxed{5}"]),
    (r"$\frac{1}{20160}$, $290^\circ$, $\sqrt{242}$, 0.77", ["1/20160", "0.77"], ["1/2", "90°", "√2", "77"]),
    (r"$m \in \mathbb{R}$", ["ℝ", "m ∈ ℝ"], ["ℤ"]),
    ("Rather a lot", ["rather"], ["ℝ", "Å"]),
    ("3 Å", ["Å"], []),
    (r"$\begin{pmatrix} 61 \end{pmatrix}$", ["61"], ["x_61"]),
    (r"$x_{61}$", ["x_61", "x61", "x₆₁", "$x_{61}$"], []),
    (r"$\Delta \Rightarrow$", ["Δ", "⇒", "Delta"], ["δ", "→"]),
    (r"$n \equiv 1 \pmod{7}$, $n \bmod 9$", ["(mod 7)", "n ≡ 1 (mod 7)", "n mod 9"], []),
    (r"$AB \perp CD$", ["AB ⊥ CD", "⟂"], []),
    (r"$1, 2, \ldots, 100$", ["1,2,...,100", "1, 2, …, 100"], ["1,2,...,10"]),
    (r"$3,4,\cdots,99$ and $5, 6, \dots, 98$", ["3,4,...,99", "5,6,...,98"], []),
    (r"$\|a\| + \left\lVert b \right\rVert$", ["‖a‖", "‖b‖", "||a||"], ["‖c‖"]),
    (r"$\sqrt[3]{2}$", ["∛2"], ["√2", "∛3"]),
    (r"Beta blockers, river deltas, $1\,234 \left.$", ["beta blockers", "delta", "1234"], ["left"]),
    (r"$\log(w) + \gcd\left(p,q\right)$", ["log(w)", "gcd(p,q)", "log w"], []),
    (r"$45\pi + 4\sqrt{3}$", ["45pi", "4sqrt(3)", "4sqrt3"], ["4pi"]),
    (r"$a_{n}$", ["a_n", "aₙ"], []),
    ("an apple", ["an apple"], ["a_n"]),
    ("a.*b (c", ["a.*b", "(c", "("], ["a.+b"]),
]


def test_search_finds_what_the_reader_sees(open_report):
    rows = [{"question": f"Q{n}?", "gold": 98765, "response": text} for n, (text, _, _) in enumerate(CASES)]
    page = open_report(write_jsonl("a.jsonl", rows))
    page.click("#to-list")
    mistakes = []
    for n, (text, finding, missing) in enumerate(CASES):
        for query in finding + missing:
            page.fill("#search", query)
            expect(page.locator("#count")).not_to_contain_text("Searching")
            if page.locator("#problems li", has_text=f"Q{n}?").count() != (query in finding):
                mistakes.append((text, query))
    assert not mistakes


def test_a_hit_shows_its_surroundings_and_an_id_is_found(open_report):
    response = "Far away. " * 50 + r"We need $x \le 3$ here." + " Far away." * 50
    row = {"unique_id": "test/number_theory/572.json", "question": "Q", "gold": 0, "response": response}
    page = open_report(write_jsonl("a.jsonl", [row, row | {"unique_id": "test/algebra/1.json", "response": "No"}]))
    page.click("#to-list")
    page.fill("#search", "x ≤ 3")
    expect(page.locator("mark")).to_have_text(r"x \le 3")
    expect(page.locator(".snippet")).to_contain_text(r"We need $x \le 3$ here.")
    assert len(page.locator(".snippet").text_content()) < 200
    page.fill("#search", row["unique_id"])
    expect(page.locator("mark")).to_have_text([row["unique_id"]])


def test_a_search_keeps_to_the_chosen_run_and_says_when_it_has_no_phrase(open_report):
    for name, response in {"a": "a red fox", "b": "a grey wolf"}.items():
        write_jsonl(f"{name}.jsonl", [{"question": "Q", "gold": 0, "response": response}])
    page = open_report("a.jsonl", "b.jsonl")
    page.click("#to-list")
    page.fill("#search", "red fox")
    expect(page.locator("mark")).to_have_text("red fox")
    expect(page.locator("#list")).not_to_contain_text("in any order")
    page.fill("#search", "fox red")
    expect(page.locator("#list")).to_contain_text("in any order")
    page.select_option("#run", label="b.jsonl")
    expect(page.locator("#count")).to_have_text("No problem matches")


def test_a_link_to_a_search_opens_on_the_list_and_says_that_it_is_searching(open_report):
    rows = [{"question": f"Q{n}", "gold": 0, "response": f"word{n} " * 2_000} for n in range(300)]
    page = open_report(write_jsonl("a.jsonl", rows))
    # The browser's own unpacking waits until the test lets it go on.
    page.add_init_script(
        """const { json } = Response.prototype, gate = new Promise(open => window.openGate = open);
        Response.prototype.json = async function () { await gate; return json.call(this); };"""
    )
    page.goto(page.url + "#view=list&q=word299")
    page.reload()
    expect(page.locator("#count")).to_contain_text("Searching")
    expect(page.locator("#list")).to_be_visible()
    expect(page.locator("#overview")).to_be_hidden()
    page.evaluate("openGate()")
    expect(page.locator("#problems li")).to_have_count(1)


def test_an_opened_problem_shows_its_hit(open_report):
    thoughts = "Far away.\n" * 300 + r"So $\theta \le \frac{1}{2}$, by a  clever   trick." + " " * 60_000
    row = {"question": "Q", "gold": 0, "response": f"<think>{thoughts}</think>Done."}
    page = open_report(write_jsonl("a.jsonl", [row]))
    for query, shown in (("clever trick", "clever   trick"), ("θ ≤ 1/2", "≤12"), ("trick clever", "trick")):
        page.click("#to-list")
        page.fill("#search", query)
        page.click("#problems a")
        expect(page.locator("#problem mark")).to_contain_text(shown)
        expect(page.locator("#problem mark")).to_be_in_viewport()
