"""Where frames come from: sensors, cameras, image files and folders of them."""
