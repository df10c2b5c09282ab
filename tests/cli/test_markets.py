import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from examples.make_search_log import make_search_log
from shoal.cli import main
from shoal.markets.estimator import Markets
from shoal.storage.files import load, save

ROWS = make_search_log(4000, 3).rows.with_columns(pl.col("advertiser").str.replace_all(" ", "_"))
FIGURES = {name: name for name in ("bid", "impressions", "clicks")}


@pytest.fixture
def found(shoal):
    ROWS.write_csv("log.csv")
    return shoal("markets log.csv --save m.shoal --json").json


def test_from_a_log_to_suggestions(shoal, found):
    model = Markets(random_state=0).fit(ROWS, **FIGURES)
    assert (found["n_rows"], found["n_clusters"], found["n_noise"]) == (len(ROWS), 3, 4)
    assert [each["revenue"] for each in found["markets"]] == model.markets_["revenue"].to_list()
    assert load("m.shoal").advertisers_.equals(model.advertisers_)
    answer = shoal("suggest m.shoal Travel_Co_3 -n 4 --by revenue --json").json
    assert answer["results"] == model.suggest("Travel_Co_3", 4, "revenue").to_dicts()
    for query, keyword in ("FLIGHTS", "flights"), ("flight-deals", None), ("zzz", None):
        answer = shoal(f"expand m.shoal {query} --json").json
        assert (answer["keyword"], answer["results"]) == (keyword, model.expand(query).to_dicts())
    assert "none shares a word" in shoal("expand m.shoal zzz").out


def test_the_printed_commands_work(shoal, found, capsys):
    text = shoal("markets log.csv -k 2 --seed 5 --save m.shoal").out
    assert "2 markets" in text
    commands = {line[:10].strip(): shlex.split(line[10:])[1:] for line in text.splitlines()[-3:]}
    assert main([*commands["Repeat"], "--save", "m.shoal"]) == 0
    assert capsys.readouterr().out == text
    assert main(commands["Next"]) == 0


def test_the_rows_come_back_with_their_markets(shoal):
    Path("log.csv").write_text("Client,Term\n007,x\n007,y\n8,x\n8,y\n,x\n9, --\n=1+1,z\n")
    summary = shoal("markets log.csv -o out.csv --plot p.png --json").json
    assert summary["n_unassigned"] == 2
    assert Path("out.csv").read_text().splitlines() == [
        "Client,Term,advertiser_market,keyword_market",
        *["007,x,0,0", "007,y,0,0", "8,x,0,0", "8,y,0,0", ",x,,", "9, --,,", "'=1+1,z,-1,-1"],
    ]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_an_advertising_export_gives_the_clean_result(shoal, found):
    lines = ["Keyword report", "All time", "Search keyword\tAccount name\tImpr.\tClicks\tAvg. CPC"]
    for advertiser, keyword, bid, shown, clicks in ROWS.rows():
        lines.append(f'{keyword}\t{advertiser}\t"{shown:,}"\t{clicks or " --"}\t${bid:.2f}')
    totals = ROWS["impressions"].sum(), ROWS["clicks"].sum()
    lines.append("Total: Account\t --\t{}\t{}\t --".format(*totals))
    Path("export.csv").write_text("\n".join(lines), encoding="utf-16")
    assert shoal("markets export.csv --json").json["markets"] == found["markets"]


def test_suggest_reads_a_library_model_without_scikit_learn(shoal):
    save(Markets(random_state=0).fit({"advertiser": [1, 1, 2], "keyword": ["x", "y", "x"]}), "m")
    code = (
        "import sys; from shoal.cli import main; status = main(['suggest', 'm', '2']); "
        "sys.exit(status or 'sklearn' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1].split()[0] == "y"


def test_names_stay_text(shoal):
    Path("log.csv").write_text("advertiser,keyword\na,$x^{$\x1b[31m\nb,$x^{$\x1b[31m\nc,[/red]\n")
    text = shoal("markets log.csv --save m --plot p.png").out + shoal("suggest m c").out
    assert text.count(r"$x^{$\x1b[31m") == 2
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("suggest m.shoal travel_co_3", 'Did you mean "Travel_Co_3"'),
        ("suggest log.csv a", "log.csv is damaged, or is not a shoal model"),
        ("expand nothing a", "Cannot read nothing"),
        ("markets log.csv --save log.csv", "is the input file"),
        ("markets log.csv --save no/m", "Cannot write no/m"),
        ("markets log.csv --save a.csv -o a.csv", "Two outputs"),
        ("markets log.csv --keyword keywrd", 'Did you mean "keyword"'),
        ("markets log.csv --keyword bid --advertiser bid", "the same column"),
        ("markets blobs.csv", "Give --advertiser COLUMN and --keyword COLUMN"),
        ("markets bad.csv", 'Line 3, column "clicks": "-4" is negative'),
    ],
)
def test_mistakes(shoal, found, command, message):
    Path("bad.csv").write_text("advertiser,keyword,clicks\na,x,1\nb,x,-4\n")
    outcome = shoal(command)
    assert outcome.status == 2
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
