import numpy as np
import polars as pl


def test_columns_of_a_long_table_are_told_apart(shoal):
    rows = np.arange(40_000)
    amounts = np.random.default_rng(0).normal(50, 9, len(rows)).round(2)
    columns = {
        "amount": amounts,
        "price": [f"${each}" for each in amounts],
        "bearing": [f"{each % 80}°15'30\"N" for each in rows],
        "name": [f"Customer {each}" for each in rows],
        "city": np.array(["Oslo", " Oslo", "NA", "Bern", "Rome"])[rows % 5],
        "late": [f"note {i}" if i < 15_000 else str(each) for i, each in enumerate(amounts)],
    }
    pl.DataFrame(columns).write_csv("long.csv")
    facts = shoal("inspect long.csv --json").json
    assert facts["columns"] == ["amount", "price", "bearing"]
    assert facts["left_out"] == {"name": "text", "city": "text", "late": "mix of numbers and text"}
    name, city = facts["all_columns"][3:5]
    assert (name["n_missing"], name["n_distinct"]) == (0, 40_000)
    assert (city["n_missing"], city["examples"]) == (8000, ["Oslo", "Bern", "Rome"])
