include: ../_base.yaml
sample_file: graphwalks/sample.jsonl
# Each prompt holds its own instructions, so there is no system prompt.
doc_to_text: "{{problem}}"
target_delimiter: "\n"
generation_kwargs:
  until: []
  temperature: 0.0
  max_gen_toks: 16384  # lowered to fit a small window
