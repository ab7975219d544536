# The class takes its metrics from `kind:` and the options; see docs/tasks.md.
class: !function utils.FinalAnswerTask
output_type: generate_until
