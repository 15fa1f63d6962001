import unittest

from postfacts.reading import minutes


class Reading(unittest.TestCase):
    def test_a_begun_minute_counts(self):
        self.assertEqual(minutes("word " * 201), 2)
