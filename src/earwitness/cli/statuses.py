"""Exit statuses. 1 means "not accepted" and nothing else, so every failure has its own."""

NOT_ACCEPTED = 1
BAD_INPUT = 2
FAULT = 70
INTERRUPTED = 130
CLOSED_PIPE = 141
