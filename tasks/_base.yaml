# Our task class. `kind:` says how it reads an answer.
class: !function utils.FinalAnswerTask
output_type: generate_until
