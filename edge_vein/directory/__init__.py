"""People, their credentials, and every change to them."""
