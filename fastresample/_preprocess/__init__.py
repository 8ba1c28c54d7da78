"""From decoded images to a model's input."""
