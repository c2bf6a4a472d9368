"""What happened. Records hold ids, and names are looked up when they are shown."""
