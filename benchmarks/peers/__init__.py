"""Each stage beside its fastest peer, on the same speech, in CPU time on one thread."""
