import unittest

from postfacts.slug import slug


class Slug(unittest.TestCase):
    def test_words_are_joined(self):
        self.assertEqual(slug("Hello, World!"), "hello-world")

    def test_accented_letters_are_kept(self):
        self.assertEqual(slug("Crème brûlée"), "creme-brulee")
