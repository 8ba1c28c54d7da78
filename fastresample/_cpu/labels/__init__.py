"""The jobs that give ids: the mode of a label map, and the argmax of scores."""
