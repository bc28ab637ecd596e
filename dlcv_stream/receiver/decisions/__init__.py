"""The model of a link beyond its loading, the held-out score, and the candidates that the score ranks."""
