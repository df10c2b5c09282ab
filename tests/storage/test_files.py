import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from shoal.centers.kmeans_estimators import KMeans
from shoal.density.dbscan import fit_dbscan
from shoal.density.dbscan_estimator import DBSCAN
from shoal.storage.archive import FORMAT_VERSION
from shoal.storage.files import load, load_result, save

# Each was written by a release. They must open for ever, so never write them again.
RELEASED = Path(__file__).parent / "released"
X = np.array([[0.0], [1], [2], [10], [11], [12]])


@pytest.fixture
def path(tmp_path):
    save(DBSCAN(1.0, min_samples=3).fit(X), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, entry, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, change(data) if name == entry else data)


def test_markets_of_version_1_still_open():
    model = load(RELEASED / "markets-1.shoal")
    assert model.get_params()["random_state"] == 0
    assert model.markets_.select("n_advertisers", "n_keywords", "clicks").rows() == [
        (16, 28, 11581.0),
        (15, 30, 782.0),
    ]
    assert model.suggest("Travel Co 1", 3, by="revenue")["keyword"].to_list() == [
        "cheap insoles",
        "ferries",
        "boots",
    ]
    assert model.expand("red sneaker", 1)["advertiser"][0].startswith("Shoes")
    assert len(model.taxonomy(0).branches) == 2


def test_the_current_version_has_a_fixture():
    assert list(RELEASED.glob(f"*-{FORMAT_VERSION}.shoal"))


def test_results_and_unfitted_estimators(path):
    assert load_result(path).predict([[2], [10.5], [6]]).tolist() == [0, 1, -1]
    save(fit_dbscan(X, 1.0, min_samples=3), path)
    assert load(path).predict([[2], [10.5], [6]]).tolist() == [0, 1, -1]
    values = {1: (np.inf, None), "type": [np.float32(2), "é\ud800"]}
    save(DBSCAN(metric_params=values), path)
    assert load(path).metric_params == values
    assert load_result(path) is None


def test_a_file_names_no_module_and_does_not_vary(path):
    first, model = path.read_bytes(), load(path)
    model.predict(X)
    save(model, path)
    assert path.read_bytes() == first
    assert b"shoal." not in first


class Mine(DBSCAN):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DBSCAN(metric=lambda a, b: 0.0), "DBSCAN.metric: it is a function"),
        (KMeans(init=print), "KMeans.init: it is a function"),
        (Mine(), "does not store a Mine"),
        ({"a": 1}, "Cannot save a dict"),
        (X, "Cannot save a ndarray"),
    ],
)
def test_what_cannot_be_saved_spoils_nothing(path, model, message):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        save(model, path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_an_interrupted_save_spoils_nothing(path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(KMeans(), path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_damage_is_refused_unless_it_changes_nothing(path):
    whole, n_refused = path.read_bytes(), 0
    flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(0, len(whole), 5)]
    for data in [*flipped, *(whole[:i] for i in range(0, len(whole), 97))]:
        path.write_bytes(data)
        try:
            model = load(path)
        except ValueError as error:
            n_refused += "is damaged" in str(error)
        else:
            save(model, path)
            assert path.read_bytes() == whole
    assert n_refused > 0.8 * len(flipped)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "newer shoal: it has format version 2"),
        ('"DBSCAN"', '"os.system"', "newer shoal: .* unknown here, 'os.system'"),
        ('"leaf_size"', '"leaves"', "newer shoal: .* unknown here, 'leaves'"),
        ('"labels_"', '"predict"', "newer shoal: .* unknown here, 'predict'"),
        ('"shoal model"', '"other"', "not a shoal model"),
        ('"number": 0', '"number": 99', "is damaged"),
    ],
)
def test_other_contents(path, old, new, message):
    rewrite(path, "model.json", lambda data: data.replace(old.encode(), new.encode()))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_pickles_and_compressed_files_are_refused(path):
    whole = path.read_bytes()
    np.save(pickled := io.BytesIO(), np.array([{}], object))
    for entry, compression in ("arrays/0.npy", zipfile.ZIP_STORED), (None, zipfile.ZIP_DEFLATED):
        path.write_bytes(whole)
        rewrite(path, entry, lambda _: pickled.getvalue(), compression)
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    path.write_bytes(pickle.dumps(DBSCAN()))
    with pytest.raises(ValueError, match="not a shoal model"):
        load(path)


def test_markets_whose_arrays_do_not_fit_are_refused(tmp_path):
    (path := tmp_path / "model").write_bytes((RELEASED / "markets-1.shoal").read_bytes())

    def with_fewer_keywords(data):
        document = json.loads(data)
        names = document["model"]["state"]["_result"]["fields"]["log"]["fields"]["keywords"]
        names.update(items=names["items"][:3], shape=[3])
        return json.dumps(document)

    rewrite(path, "model.json", with_fewer_keywords)
    with pytest.raises(ValueError, match="damaged"):
        load(path)
