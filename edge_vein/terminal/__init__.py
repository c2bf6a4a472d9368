"""The door terminal: a state machine, and the daemon that feeds it."""
