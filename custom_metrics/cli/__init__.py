"""The `final-answer` command."""
