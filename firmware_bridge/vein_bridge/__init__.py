"""Everything wired to the door. Knows nothing of veins."""
