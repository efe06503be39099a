"""A second look at the best results, by a stronger encoder or by a vision-language model."""
