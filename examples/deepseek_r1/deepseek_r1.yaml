group: deepseek_r1
task:
  - &setup
    task: aime24_boxed
    description: ""  # no system prompt
    doc_to_text: "{{problem}}\nPlease reason step by step, and put your final answer within \\boxed{}."
    generation_kwargs: {temperature: 0.6, top_p: 0.95, max_gen_toks: 32768}
    repeats: 64
    metadata: {use_think: true}
  - <<: *setup
    task: hendrycks_math_boxed_500
