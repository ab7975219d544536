include: ../_base.yaml
task: mmlu_pro_letter
kind: letters
dataset_path: TIGER-Lab/MMLU-Pro
test_split: test
sample_file: mmlu_pro/sample.jsonl
description: >-
  Answer the multiple-choice question. Reason step by step, then end with the line
  "Final Answer: X", where X is the letter of one option.
doc_to_text: "Question: {{problem}}{{lettered_choices}}\n\nReasoning:"
doc_to_choice: options
doc_to_target: answer
fewshot_config:
  split: validation  # five worked problems of each category
  sampler: first_n_of_category
  samples: !function letter_examples.samples  # only for the sample, or a file of your own
generation_kwargs:
  until: ["\nQuestion:"]  # dropped under a chat template
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small context window
metric_list:  # the class adds the others, such as `truncated`
  - metric: reward
    aggregation: mean
    higher_is_better: true
metadata:
  version: 2
