import math

from postfacts.words import words


def minutes(text):
    return math.ceil(len(words(text)) / 200)
