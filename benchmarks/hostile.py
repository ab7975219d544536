"""Responses built to make a reader slow. The tests check the verdicts; `make bench` times them."""

MEGABYTE = 1_000_000


def boxed(text):
    return rf"\boxed{{{text}}}"


def filled(piece, before=""):
    return before + piece * (MEGABYTE // len(piece))


HOSTILE = {
    "tower of powers": boxed("9^{9^{9^9}}"),
    "tower of irrational powers": boxed(r"\pi^{\pi^{\pi^{\pi^{\pi^\pi}}}}"),
    "huge factorial": boxed("(10^9)!"),
    "huge binomial": boxed(r"\binom{10^9}{10^8}"),
    "huge exponent": boxed("1e999999999"),
    "many large fractions": boxed("+".join(rf"\frac{{{n}^{{999}}}}{{{n + 1}^{{998}}}}" for n in range(11, 60))),
    "many precise functions": boxed("+".join(rf"\arcsin(\sqrt{{{n}}}\cdot 2^{{-2000}})" for n in range(2, 40))),
    "complex functions": boxed("+".join(rf"\sin({n}+2^{{-900}}i)^{{i}}" for n in range(2, 40))),
    "many intervals": boxed(r"\cup".join(rf"(\sqrt{{{n * 37 % 61}}},\pi^{n})" for n in range(60))),
    "a large polynomial": boxed(r"(a+b+c+d+x+y)^{60}"),
    "many quotients": boxed("+".join(rf"\frac{{x^{n}+y}}{{x+{n}y+z}}" for n in range(1, 30))),
    "many values for an option": filled(r"The answer is \boxed{9^{9^{9}}+\pi}. "),
    "a megabyte of asides": filled("So B is correct. The answer is E. ", "final "),
    "a megabyte of examples": filled("Example: a -> b\nFinal Answer: [n2]\n<end example>\n"),
    "many free constants": boxed("+".join(rf"\sin({n}A+Bx^{n}+C)" for n in range(1, 30))),
    "many ratios": boxed(",".join(rf"\sqrt{{{n}}}q:\ln({n}+q)" for n in range(2, 60))),
    "a long chain": boxed(r"\approx".join(rf"\sqrt{{{n}+10^{{40}}}}" for n in range(60))),
    "a megabyte of conclusions": filled("So it is 1 + 2 = 3, and x = 4 or 5, since 6 (i.e., 8) is 9. "),
    "a megabyte of equals signs": filled("1=(2,", "So it is "),
    "a megabyte of open formulas": filled(r"\[ $ \( \begin{align} "),
    "a megabyte of second thoughts": filled("Wait, no, it's E, or maybe E. "),
    "a megabyte of bold": filled("**  \r\n"),
    "many signs": boxed(r"\pm1" * 200),
    "10,000 nested braces": boxed("{" * 10_000 + "1" + "}" * 10_000),
    "300 nested brackets": boxed("(" * 300 + "1,2" + ")" * 300),
    "a long number": boxed(filled("9")),
    "a long name": boxed("f(" + "a" * 100 + "+)=1"),
    "a megabyte of open boxes": filled(r"\boxed{"),
    "a megabyte of boxes": filled(r"\boxed{1}, \boxed{2}, "),
    "a megabyte of braces": filled("{", r"\boxed"),
    "a megabyte of cues": filled("The answer is "),
    "a megabyte of open lists": filled("Final Answer: ["),
    "a megabyte of one list": filled("a1, ", "Final Answer: "),
    "a megabyte of letters": filled("(A) B. "),
    "a megabyte of option lists": filled("A. w\nB. x\n"),
    "a megabyte of spaces": filled(" ", "Final Answer:") + "?",
    "a megabyte of blank lines": filled("\n", "answer") + "?",
    "a megabyte of backslashes": filled("\\", r"\boxed{"),
    "a megabyte after a denied box": filled("\\", r"not \boxed{3}"),
    "a megabyte of markers": filled("<think></think><|im_end|>"),
    "a megabyte of different tags": "".join(f"</n{n}:think>" for n in range(70_000)),
    "a megabyte of one word": filled("answer"),
}
