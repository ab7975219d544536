"""From responses to verdicts and metrics, for live and saved runs alike."""
