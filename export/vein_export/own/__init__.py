"""Networks that were trained outside this project."""
