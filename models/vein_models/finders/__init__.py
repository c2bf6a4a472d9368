"""The networks that find skin, finger gaps and veins in a frame. They see synthetic scenes alone."""
