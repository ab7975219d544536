# A contest has few problems, so papers report the mean of 32 sampled responses (avg@32).
include: _set.yaml
repeats: 32  # one, if you ask for greedy decoding
generation_kwargs:
  until: ["\nProblem:"]  # dropped under a chat template
  temperature: 0.6
  top_p: 0.95
  max_gen_toks: 16384  # lowered to fit a small window
