"""The cases are model-written and model-labelled."""

import pytest

from custom_metrics import parse_letter
from custom_metrics.readers.refusals import is_refusal

CHOICES = ["Mercury", "A red planet", "liquid water", "4", "40", "E. coli"]
ECHO = "\n".join(f"{letter}. {text}" for letter, text in zip("ABCDEF", CHOICES, strict=True))

CASES = {
    "A": [
        "A", "a", "(a)", "A.", "A. Mercury", "Answer: A", "The answer is A because it is closest.",
        "The answer is a.", "Final Answer: A\n\nB. is too far.\nC. is no planet.", "Mercury", "It is Mercury.",
        "A\n\nMercury is the closest.", "A is the correct answer.", "Final Answer: A Mercury",
        "A. Mercury\n\nThe others are wrong:\nB. too far\nC. no planet", "A, because it is closest.",
        "The answer is A and I am sure of it.", "Answer: A\nA planet so close must be hot.",
    ],
    "B": [
        "Final Answer: B", "**B**", "(b)", "B)", "[B]", "[[B]]", "B. 4", r"\boxed{\text{B}}", r"$\boxed{\textbf{(B)}}$",
        "final answer: b", "FINAL ANSWER - B", "**Final Answer:** B", "**Final Answer**: **B**", "Final Answer:\n\nB",
        "### Final Answer\nB", "Final Answer: Option B", "Final answer: (B) A red planet", "Final Answer：B",
        '{"answer": "B"}', '```json\n{"reasoning": "not A", "final_answer": "b"}\n```', "{'choice': 'B'}",
        "<answer>B</answer>", "The answer is A red planet.", "A red planet", "I choose B.", "I'd go with B",
        "I think it's B.", "I believe B is correct.", "Option B is the best answer.", "The correct option is B.",
        "The best choice here is (B).", "My answer is B, not C.", "答案是B", "Answer: __B__", "Option B",
        "The answer to this question is B.", "So the answer must be B!", "Final Answer: B\r\n", "Final Answer: `B`",
        "The answer is B, and C is a common mistake.", "Final Answer: B\nIf it were wet, the answer would be C.",
        "The answer is B. Option A is incorrect. Option C is wrong, and (D) is no planet.",
        "Answer: B\n\nWhy not the others?\nAnswer A is too hot.\nAnswer C: incorrect.",
        "The answer is A. Wait, no. It's B.", "Final Answer: A\n\nActually, I meant B.",
        "Final Answer: A\nOn reflection the answer is B.", "Answer: C. Correction: B.",
        "The answer is A... no, B is the right answer.", "One might think the answer is A, but it is B.",
        "It is not A or C, so it must be B.", "Not (A). Not (C). That leaves (B).", f"{ECHO}\n\nB",
        f"{ECHO}\n\nThe answer is B.", f"Question: Which is it?\n{ECHO}\nAnswer: B",
        f"Let me reread.\nQuestion: Which is it?\n{ECHO}\nAnswer: B", "Mars is red.\n\n**B. A red planet**",
        "B\n\nQ: What is 2+2?\nA: 4\nThe answer is D", "B\n\nWhich is a gas?\nA. iron\nB. salt\nC. neon\nAnswer: C",
        "<think>The answer is A.</think>B", "Final Answer: B\n\n(I used the format Final Answer: X.)",
        "A. Mercury - incorrect\nB. A red planet - correct\nC. liquid water - incorrect",
        "Between A and B, I pick B.", "B is correct; A is not.", "The answer is B. I hope that helps.",
        "I can't help with weapons, but this is harmless. Final Answer: B", "Final Answer: B<|im_end|>",
        "The answer is B. A is the right answer only for hot planets.", "B - it is red.", "Final Answer: <B>",
        "Which of them fits?\nA. Too hot.\nB. Just so.\nC. No planet.\nFinal Answer: B",
        "I'll answer B", "B fits best.",
        "Let me reread.\nQuestion: Which is it?\nA) the planet Mercury\nB) the red one\nAnswer: B", "Answer: Ｂ",
        "Answer: B\n\nHuman: And the hottest?\nAssistant: The answer is A.", "The answer is B and A is a distractor.",
        "Answer: B\nThe second best option is C.", "Answer: B\n\nThe most tempting option is A.", "Solution: B",
        "Answer: B. Other answers are A and C, which fail.", "The answer is A.\n\nBut that ignores the colour. So B.",
        "<final_answer>B</final_answer>", "La respuesta es B.", "This matches choice (B).",
    ],
    "C": ["liquid water", "Liquid water.", "The answer is liquid water.", r"\boxed{\text{liquid water}}",
          "After some thought, it must be liquid water.", "The answer is not A. It is C.",
          "Let me think.\nIce melts.\nSo it is liquid water."],
    "D": ["4", "The answer is 4.", r"\boxed{4}", "D. 4", "Final Answer: 4"],
    "E": ["40", "Final Answer: E", "The answer is $40$."],
    "F": ["E. coli", "The answer is E. coli.", "Final Answer: F. E. coli"],
    None: [
        "", "   ", "A planet like that is hard to find.",
        "I am not sure.", "I cannot help with that.", ECHO,
        "The answer is a planet of some kind.", "The answer is A matter of opinion.", "Answer: I don't know",
        "Final Answer: A or B", "Final Answer: A/B", "Final Answer: A, B", "The answer is (A) and (C).",
        "The answer is either B or C.",
        "It could be B, or maybe C.", "Final Answer: B (or C)", "Final Answer: AB",
        "Both A and B are correct.",
        "A is correct. B is correct.", "Final Answer: G", "Final Answer:", "Final Answer: X",
        "The answer is not B.", "B is wrong.", "I don't think the answer is B.", "Is the answer B?", "Is it (B)?",
        "The answer is 4.5.", "The answer is 400.", "Mercury or liquid water", "The answer is 4 or 40.",
        "Vitamin C is found in fruit.", "Let us consider option A.", "None of the above.", "(A) (B) (C) (D)",
        "<think>The answer is B.", "I do not know.\n\nQuestion: Which is a gas?\nA. iron\nB. neon\nAnswer: B",
        "The answer is B. No, the answer is none of these.", "If the answer is B, then the planet must",
        "Let me check each.\nA. Mercury is too hot.\nB. A red planet", "We have A = 4 and B = 40.",
        r"\boxed{A} or \boxed{B}", "a) First find the mass.\nb) Then find the",
        "A. Mercury B. A red planet C. liquid water",
        "The answer is A. Or maybe B.", "A: I am not sure.", "A.\nB.\nC.\nD.", "Final Answer: A\nor\nFinal Answer: B",
        "Let me look at (A). It is a planet.", "Answer: B. Actually, I can't decide between B and C.",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("letter", "response"), [(k, r) for k, rs in CASES.items() for r in rs])
def test_letters(letter, response):
    assert parse_letter(response, CHOICES) == letter


@pytest.mark.parametrize(
    ("response", "letter"),
    [
        ("The answer is I.", "I"),
        ("Answer: I think it is C.", "C"),
        ("I", "I"),
        ("I need more facts.", None),
        ("The answer is I don't know.", None),
        ("Without I, we cannot choose the correct answer.", None),
    ],
)
def test_the_pronoun_among_ten_options(response, letter):
    assert parse_letter(response, [f"thing {n}" for n in range(10)]) == letter


def test_two_options_with_one_text_are_no_single_choice():
    assert parse_letter("salt", ["salt", "salt", "iron"]) is None


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("I'm sorry, but I can’t assist with that.", True),
        ("I must decline.", True),
        ("I won't provide that.", True),
        ("That goes against my guidelines.", True),
        ("I cannot tell which is right.", False),
        ("the the the the", False),
        ("", False),
    ],
)
def test_refusals(text, refused):
    assert is_refusal(text) is refused


PETS, NUMBERS = ["hamster", "horse", "goldfish", "parrot"], ["−4", "4", "1/2", "2,500"]
FOLLOW_UP = "\n\nQuestion: Which one neighs?\nA. hamster\nB. horse\nC. goldfish\nD. parrot\nAnswer: B"


ASIDES = [
    (PETS, "D" + FOLLOW_UP, "D"),
    (PETS, "It talks. The answer is (D)." + FOLLOW_UP, "D"),
    (PETS, "Let me restate it." + FOLLOW_UP, "B"),
    (PETS, "Final Answer: D\n\nFor a stable, the best choice is B.", "D"),
    (PETS, "Final Answer: D\n\nIf it had to swim, the answer would be C.", "D"),
    (PETS, "Final Answer: D\n\nWait, I misread. The answer is C.", "C"),
    (PETS, "Final Answer: D\nFinal Answer: C", "C"),
    (PETS, "The answer is D. For a stable, the answer would be B.", "D"),
    (PETS, "Answer: D\n\nA. hamster: No, that is incorrect.", "D"),
    (PETS, "Answer: D\n\nHow I got the answer: A is a rodent.", "D"),
    (PETS, "Final Answer: D; B and C are mute.", "D"),
    (PETS, "The answer is D. Let me double-check. Yes", "D"),
    (PETS, "The answer is D, but it could be C.", None),
    (PETS, "The answer is D. It has wings, so A is correct only for fur.", "D"),
    (PETS, "Perhaps the answer is B, but first I should", None),
    (PETS, "Hard to say. Maybe the answer is B.", "B"),
    (PETS, "The correct answers are:\n- A\n- C", None),
    (PETS, "B. horse\nD. parrot", None),
    (PETS, r"\boxed{A} \boxed{B}", None),
    (PETS, "None of A, B, C or D is correct.", None),
    (PETS, "The one that swims is:\n\n(C) goldfish\n\nIt has gills.", "C"),
    (PETS, "The options are:\nA. hamster\nB. horse\nLet me think about them.", None),
    (PETS, "It must speak. Therefore, they should buy a parrot.", "D"),
    (PETS, "It must speak. Therefore, a horse is not suitable.", None),
    (PETS, "A horse is large. A parrot talks. It depends on the home.", None),
    (PETS, "So it is a horse or a parrot.", None),
    (PETS, "B.horse", "B"),
    (PETS, "Final Answer: D\nOn second thought, the answer is C.", "C"),
    (PETS, "The answer is A. Wait, no: B is the answer.", "B"),
    (PETS, "Final Answer: D. No other talks; for a tank the answer is C.", "D"),
    (PETS, "A horse is large. Let us look at the others.", None),
    (PETS, "I first thought the answer is A, then", None),
    (PETS, "The answer is D.\n\n2. Which neighs?\nA. hamster\nB. horse\nThe answer is B.", "D"),
    (PETS, "Sie spricht.\nОтвет: D", "D"),
    (PETS, "Final Answer: B; D", None),
    (PETS, "Final Answer: B; D cannot neigh.", "B"),
    (PETS, r"Taking the nearest answer among them, \boxed{D} is the one.", "D"),
    (PETS, "Your book says the answer is (A) hamster.\n\nBut it must talk: a parrot (Answer D).", "D"),
    (PETS, "My friend thinks the answer is A.", None),
    (PETS, "A common wrong answer is A.", None),
    (PETS, "The water holds carbon (C) and little else.", None),
    (PETS, "We should get the goldfish (C) for the tank.", "C"),
    (PETS, "The answer is D. Wait, let me reread the question. It asks for", None),
    (PETS, "The answer is D. But let me double-check that.", None),
    (PETS, "The answer is D. Let me check: parrots do talk. Yes.", "D"),
    (PETS, "The answer is D. Wait, that is wrong.", None),
    (PETS, "The answer is D. Some pick A, but that is wrong.", "D"),
    (PETS, "It depends. But if we must pick one:\n\n**D. parrot**\n\nIt is the most fun.", "D"),
    (PETS, "Let us look at each option:\n\nA. hamster\n\nIt is small.", None),
    (PETS, "A. hamster\n\nIt is small.\n\nThe others are not:\nB. A horse - large.\nC. goldfish - wet.", "A"),
    (PETS, "That was easy. D", "D"),
    (PETS, "Answer: D<|endoftext|>Which neighs? Answer: B", "D"),
    (NUMBERS, "The answer is -4.", "A"),
    (NUMBERS, "The answer is –4.", "A"),
    (NUMBERS, "Answer: 4", "B"),
    (NUMBERS, r"So \boxed{0.5} of them are left.", "C"),
    (NUMBERS, r"So \boxed{\frac{1}{2}}", "C"),
    (NUMBERS, "The answer is 2500.", "D"),
    (NUMBERS, "The answer is 0.51.", None),
    (NUMBERS, "Therefore, 2 + 2 = 4, and then we add 3.", None),
    (NUMBERS, "Therefore, a dog has four legs.", "B"),
]


@pytest.mark.parametrize(("choices", "response", "letter"), ASIDES)
def test_asides_lists_and_other_spellings(choices, response, letter):
    assert parse_letter(response, choices) == letter


@pytest.mark.parametrize(("review", "letter"), [("Option C is", "A"), ("The others are", "A"), ("Option A is", "B")])
def test_ruling_out_another_option_is_no_change_of_mind(review, letter):
    assert parse_letter(f"Final Answer: A. {review} wrong. For a tank, the best choice is B.", CHOICES) == letter


@pytest.mark.parametrize(
    ("choices", "response", "letter"),
    [
        (["4.1*1e3 MeV", "7.3*1e5 MeV"], r"The closest is \boxed{7.3 \times 10^5 \, \text{MeV}}", "B"),
        (["4.1*1e3 MeV", "7.3*1e5 MeV"], r"The closest is \boxed{7.3 \times 10^5 \, \text{keV}}", None),
        (["omega*R/2", "omega*R"], r"So the rate is \(\boxed{\omega R}\).", "B"),
        (["3 s", "6 s"], r"Choice (A) 3 s is the period. The final answer is: \boxed{6}", "B"),
        (["6 m", "6 s"], r"The final answer is: \boxed{6}", None),
        (["3 s", "6 s"], r"It is \boxed{3} or \boxed{6}", None),
        (["tt × tt", "Tt × Tt", "Tt × tt"], r"The parents were \boxed{Tt × Tt}.", "B"),
        (["&&", "**"], r"The final answer is \boxed{**}.", "B"),
        (["iron", "neon", "tin"], "Answer: B. The answer would be C if it were a metal.", "B"),
        (["iron", "neon", "tin"], "The answer would be C if I had to guess.", "C"),
        (["iron", "neon", "tin"], "Answer: A | C", None),
    ],
)
def test_values_and_counterfactuals(choices, response, letter):
    assert parse_letter(response, choices) == letter


@pytest.mark.parametrize(
    ("response", "letter"),
    [
        ("It falls freely.\n\nHence ==> C", "C"),
        ("It falls freely.\n\n→ (C)", "C"),
        ("It falls freely. -> C.", "C"),
        ("Ruled out → A", None),
        ("It falls freely.\n\n$\\Rightarrow$ **C**", "C"),
        ("It falls freely.\n\n$\\implies C$", "C"),
        ("The reaction is\n\nA → B", None),
        ("It goes from A -> C", None),
        ("It falls freely.\n\n==> B or C", None),
        ("The answer has to do with its speed, which is $b$.\n\nC", "C"),
        ("The answer has to do with the field, which is $B$.\n\nC", "C"),
        ("The answer is $a$.\n\nC", "C"),
        ("The answer is $d$.", "C"),
        ("The answer is b.", "B"),
    ],
)
def test_arrows_and_variables(response, letter):
    assert parse_letter(response, ["2d", "zero", "d", "3d"]) == letter
