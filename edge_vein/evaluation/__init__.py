"""Error rates on a folder of labelled images."""
