"""Answers in, metrics out. A live run and `final-answer rescore` both come through here."""
