"""From evidence to a verdict. Nothing here does any I/O."""
