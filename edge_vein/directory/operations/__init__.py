"""What an `Actor` can do. Each operation checks the rules, acts whole or not at all, and leaves a record."""
