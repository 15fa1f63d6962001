from collections import Counter

from postfacts.words import words


def keywords(text, count=3):
    return [word for word, _ in Counter(word for word in words(text) if len(word) > 3).most_common(count)]
