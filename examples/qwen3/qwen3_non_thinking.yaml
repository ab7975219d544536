group: qwen3_non_thinking
task:
  - &setup
    task: aime24_boxed
    description: ""  # no system prompt
    doc_to_text: "{{problem}}\nPlease reason step by step, and put your final answer within \\boxed{}."
    # Against repetition, the model card suggests a presence_penalty from 0 to 2.
    generation_kwargs: {temperature: 0.7, top_p: 0.8, top_k: 20, max_gen_toks: 32768}
    metadata: {enable_thinking: false}
  - <<: *setup
    task: aime25_boxed
  - <<: *setup
    task: hendrycks_math_boxed_500
