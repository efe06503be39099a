"""The likeliest species for an event, from their names and from what has been identified."""

from fieldsearch.survey.suggestions.suggester import Suggester, Suggestion

__all__ = ["Suggester", "Suggestion"]
