import unittest

from postfacts.keywords import keywords


class Keywords(unittest.TestCase):
    def test_short_words_are_passed_over(self):
        self.assertEqual(keywords("a gate, a tree, a green tree", 1), ["tree"])
