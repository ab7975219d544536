# The pack's own few-shot examples for maths. They are model-written.
fewshot_config:
  sampler: first_n
  samples:
    - problem: The sum of three consecutive odd numbers is 87. What is the largest of them?
      solution: >-
        Call the middle number $n$. The three numbers are $n-2$, $n$ and $n+2$, so their sum is $3n$.
        From $3n = 87$ we get $n = 29$. The largest is $29 + 2 = 31$.
        The answer is $\boxed{31}$.
    - problem: Two fair six-sided dice are rolled. What is the probability that their sum is at least 10?
      solution: >-
        There are $6 \cdot 6 = 36$ equally likely rolls. A sum of 10 comes from 3 of them, a sum of 11 from 2,
        and a sum of 12 from 1. That makes 6 rolls, so the probability is $\frac{6}{36} = \frac{1}{6}$.
        The answer is $\boxed{\frac{1}{6}}$.
    - problem: An equilateral triangle has a perimeter of 30. Find its area.
      solution: >-
        Each side is $30 / 3 = 10$. An altitude halves the base, so its length is $\sqrt{10^2 - 5^2} = 5\sqrt{3}$.
        The area is $\frac{1}{2} \cdot 10 \cdot 5\sqrt{3} = 25\sqrt{3}$.
        The answer is $\boxed{25\sqrt{3}}$.
    - problem: Find the remainder when $3^{50}$ is divided by 7.
      solution: >-
        Since $3^6 = 729 = 7 \cdot 104 + 1$, we have $3^6 \equiv 1 \pmod{7}$. Now $50 = 6 \cdot 8 + 2$,
        so $3^{50} \equiv 3^2 = 9 \equiv 2 \pmod{7}$.
        The answer is $\boxed{2}$.
    - problem: A cart starts from rest and speeds up at 1.5 m/s$^2$. How many metres does it cover in 5 seconds?
      solution: >-
        From rest, the distance is $d = \frac{1}{2} a t^2$. Here $a = 1.5$ and $t^2 = 25$,
        so $d = 0.75 \cdot 25 = 18.75$ metres.
        The answer is $\boxed{18.75}$.
    - problem: A committee of 3 is chosen from 5 teachers and 4 students. How many committees include at least one student?
      solution: >-
        There are $\binom{9}{3} = 84$ committees in all. Of these, $\binom{5}{3} = 10$ have only teachers.
        The other $84 - 10 = 74$ include a student.
        The answer is $\boxed{74}$.
    - problem: Find the least value of $2x^2 - 12x + 11$ for real $x$.
      solution: >-
        Completing the square gives $2(x-3)^2 - 18 + 11 = 2(x-3)^2 - 7$. A square is never negative,
        and this one is 0 at $x = 3$, where the value is $-7$.
        The answer is $\boxed{-7}$.
    - problem: Write $1 + 4 + 7 + \dots + (3n-2)$ in closed form.
      solution: >-
        This is an arithmetic series with $n$ terms. The mean of its first and last terms is
        $\frac{1 + (3n-2)}{2} = \frac{3n-1}{2}$, and the sum is $n$ times that mean.
        The answer is $\boxed{\frac{n(3n-1)}{2}}$.
