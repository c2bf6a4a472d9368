"""The operations as HTTP routes, and the client through which the command line calls them."""
