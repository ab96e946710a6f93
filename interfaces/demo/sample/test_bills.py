import unittest

from bills import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill_gives_equal_shares(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_the_shares_add_up_to_the_bill(self):
        self.assertEqual(sum(split(10000, 3)), 10000)

    def test_shares_differ_by_a_cent_at_most(self):
        shares = split(1006, 7)
        self.assertLessEqual(max(shares) - min(shares), 1)

    def test_someone_has_to_pay(self):
        with self.assertRaises(ValueError):
            split(900, 0)
