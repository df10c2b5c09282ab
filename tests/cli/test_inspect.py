from pathlib import Path


def test_inspect_shows_the_format_and_each_columns_use(shoal):
    Path("a.csv").write_bytes("Titel\n\nid;größe;art\n1;1,5;a\n2;NA;b\n3;2,5;a\n".encode("utf-16"))
    facts = shoal("inspect a.csv --json").json
    assert (facts["encoding"], facts["separator"], facts["decimal"]) == ("UTF-16", ";", ",")
    assert (facts["columns"], facts["n_rows"], facts["problem"]) == (["größe"], 3, None)
    size = facts["all_columns"][1]
    assert (size["min"], size["max"], size["n_missing"], size["used"]) == (1.5, 2.5, 1, True)
    assert (
        "separated by semicolons, decimal commas, data in lines 4 to 6"
        in shoal("inspect a.csv").out
    )


def test_inspect_still_describes_a_file_that_other_commands_refuse(shoal):
    Path("a.csv").write_text("x,y\n1,2\noops,3\n4,5\n")
    outcome = shoal("inspect a.csv")
    assert outcome.status == 0
    assert "no number on line 3" in outcome.out
    assert 'Problem   Line 3, column "x": "oops"' in outcome.out


def test_inspect_prints_text_as_text(shoal):
    Path("a.csv").write_text("[/red],$x$\n<script>,1\n\x1b[2J,2\n")
    out = shoal("inspect a.csv").out
    assert all(text in out for text in ("[/red]", "$x$", '"<script>"', r"\x1b[2J"))
    assert "\x1b" not in out
