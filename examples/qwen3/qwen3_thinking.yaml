group: qwen3_thinking
task:
  - &contest
    task: aime24_boxed
    description: ""  # no system prompt
    doc_to_text: "{{problem}}\nPlease reason step by step, and put your final answer within \\boxed{}."
    generation_kwargs: {temperature: 0.6, top_p: 0.95, top_k: 20, max_gen_toks: 38912}
    metadata: {use_think: true}
  - <<: *contest
    task: aime25_boxed
  - <<: *contest
    task: hendrycks_math_boxed_500
    generation_kwargs: {temperature: 0.6, top_p: 0.95, top_k: 20, max_gen_toks: 32768}
