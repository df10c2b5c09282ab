import errno
import gzip
import io

import numpy as np
import pytest

from shoal.engine.files import write_together
from shoal.tables.destinations import check_destinations
from shoal.tables.write import Coded, with_new_columns


def written(sheet, path="out.csv", usable=None, verbatim=False, **new):
    table = sheet.table()
    usable = np.ones(len(table), dtype=bool) if usable is None else np.array(usable)
    file = io.BytesIO()
    with_new_columns(table, usable, new, verbatim).write(file, path, sheet)
    return file.getvalue()


def test_cells_and_names_stay_as_typed(sheet_of):
    sheet = sheet_of(',x,x,Cluster\n007,1.50,"a,""b""\nc",NA\n008, 2,,1e3\n009,3,é,\n')
    kinds = Coded(np.array([1, 0]), ("noise", "core"))
    assert written(
        sheet, usable=[True, False, True], cluster=np.array([0, -1]), kind=kinds
    ).decode() == (
        ',x,x,Cluster,cluster_2,kind\n007,1.50,"a,""b""\nc",NA,0,core\n'
        "008, 2,,1e3,,\n009,3,é,,-1,noise\n"
    )


def test_formulas_get_an_apostrophe_and_numbers_do_not(sheet_of):
    sheet = sheet_of("=h,x\n=1+1,-33.9\n@SUM(A1),+5\n-2+3,-$4\n --,-1e-3\n")
    assert written(sheet) == b"'=h,x\n'=1+1,-33.9\n'@SUM(A1),+5\n'-2+3,-$4\n --,-1e-3\n"
    assert written(sheet, verbatim=True).startswith(b"=h,x\n=1+1,")


def test_the_extension_picks_the_format_and_the_input_the_style(sheet_of):
    sheet = sheet_of("größe;y\n1,5;2\n2,5;3\n".encode("cp1252"))
    expected = "\ufeffgröße;y;p\n1,5;2;0,25\n2,5;3;0,5\n".encode()
    p = np.array([0.25, 0.5])
    assert written(sheet, p=p) == expected
    assert written(sheet, "out.TSV", p=p) == expected.replace(b";", b"\t")
    assert gzip.decompress(written(sheet, "out.csv.gz", p=p)) == expected


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), ValueError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_leaves_no_file_and_spoils_no_earlier_one(tmp_path, failure, raised):
    def fail(file):
        file.write(b"half")
        raise failure

    old = tmp_path / "old.csv"
    old.write_text("earlier")
    with pytest.raises(raised):
        write_together({str(old): lambda file: file.write(b"new"), str(tmp_path / "b.png"): fail})
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "earlier"


def test_replacing_a_file_keeps_its_permissions_and_links(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    write_together({str(link): lambda file: file.write(b"new")})
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )
    with pytest.raises(ValueError, match="is the input"):
        check_destinations([str(link)], source=str(real))
