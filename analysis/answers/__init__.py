"""Final answers: finding them, comparing them and grouping them. No text is ever run as code."""

from refold.analysis.answers.classes import classify
from refold.analysis.answers.equivalence import is_correct, same_answer
from refold.analysis.answers.extraction import final_answer

__all__ = ["classify", "final_answer", "is_correct", "same_answer"]
