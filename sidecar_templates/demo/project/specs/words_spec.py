import unittest

from postfacts.words import words


class Words(unittest.TestCase):
    def test_punctuation_is_no_word(self):
        self.assertEqual(words("Well, it's done!"), ["well", "it's", "done"])
