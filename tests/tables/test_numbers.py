import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from shoal.tables.numbers import DecimalMark, parse_numbers


def parse(*cells, mark="."):
    return parse_numbers(pl.Series(cells, dtype=pl.String), DecimalMark(mark))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e3", " 2 ", "+3", ".5", "4."], [1000, 2, 3, 0.5, 4]),
        (["1,234.5", "12,34,567", "1'000"], [1234.5, 1234567, 1000]),
        (["1.234,5", "0,125", "7"], [1234.5, 0.125, 7]),
        (["$5", "-$6", "($7)", "$-8", "9"], [5, -6, -7, -8, 9]),
        (["5 €", "6,5 €"], [5, 6.5]),
        (["5%", "12.5 %", "0"], [5, 12.5, 0]),
        (["5 kg", "6kg"], [5, 6]),
        (["5-", "\u22126", "\uff17"], [-5, -6, 7]),
        (["1", "NA", " --", "?", "#DIV/0!", "", None, "NaN"], [1, *[np.nan] * 7]),
        (["$1", "inf", "-Infinity"], [1, np.inf, -np.inf]),
    ],
)
def test_numbers_as_people_type_them(cells, values):
    numbers = parse(*cells)
    assert_array_equal(numbers.values, values)
    assert len(numbers.strays) == 0


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "three"],
        ["1", "2", "3k"],
        ["1", "2", "<3"],
        ["1", "2", "(3"],
        ["1", "2", "3-4"],
        ["1", "2", "1.2.2024"],
        ["1.5", "2.5", "3,5"],
        ["$1", "$2", "€3"],
        ["1 kg", "2 kg", "300 g"],
        ["1%", "2%", "0.03"],
    ],
)
def test_a_cell_unlike_the_others_is_a_stray(cells):
    assert parse(*cells).strays.tolist() == [2]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_every_float_reads_back_exactly_under_either_mark(values):
    assert parse(*map(repr, values)).values.tolist() == values
    with_commas = [repr(value).replace(".", ",") for value in values]
    assert parse(*with_commas, mark=",").values.tolist() == values
