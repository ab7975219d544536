include: [../_base.yaml, ../_letter_examples.yaml]
task: gpqa_diamond_letter
kind: letters
dataset_path: Idavidrein/gpqa
dataset_name: gpqa_diamond
test_split: train
gated: true
private: true  # reports leave its text out
sample_file: gpqa/sample.jsonl
description: >-
  Answer the multiple-choice question. Reason step by step, then end with the line
  "Final Answer: X", where X is the letter of one option.
doc_to_text: "Question: {{problem}}{{lettered_choices}}\n\nReasoning:"
doc_to_choice:
  - "{{doc['Correct Answer']}}"
  - "{{doc['Incorrect Answer 1']}}"
  - "{{doc['Incorrect Answer 2']}}"
  - "{{doc['Incorrect Answer 3']}}"
doc_to_target: 0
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
  shuffle_choices: true  # or the gold would always be A
