import unittest

from postfacts.__main__ import figures


class Command(unittest.TestCase):
    def test_every_figure_is_given(self):
        self.assertEqual(figures("# Green tea\nTea is green."), "/green-tea: 1 min, about green")
