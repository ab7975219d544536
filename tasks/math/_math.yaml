include: ../_base.yaml
kind: math
sample_file: math/sample.jsonl
description: 'Solve the problem. Reason step by step, then put your final answer in \boxed{}.'
doc_to_text: "Problem: {{problem}}\n\nSolution:"
generation_kwargs:
  until: ["\nProblem:"]  # dropped under a chat template
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small window
