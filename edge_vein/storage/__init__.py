"""The state folder and its encrypted store."""
