"""Each operation's options, the checks on them, and the plans that they lead to."""
