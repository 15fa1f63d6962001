from postfacts.words import words


def minutes(text):
    return len(words(text)) // 200
