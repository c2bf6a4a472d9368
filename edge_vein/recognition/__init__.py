"""The one path from a frame to evidence. It knows credentials by id, and nothing about people."""
