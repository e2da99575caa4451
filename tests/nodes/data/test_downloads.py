"""Fetching a public data set, from a server that the test sets up."""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.nodes.data import downloads
from gradwire.nodes.runtime.progress import Cancelled, listening
from gradwire.nodes.storage import paths

CONTENT = "".join(
    f"{'NUM:count How many' if row % 2 else 'LOC:city Where'} is thing {row} ?\n" for row in range(9000)
).encode()


@pytest.fixture
def served(monkeypatch):
    """The folder that a local mirror gives as `trec`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=Path.cwd() / "mirror"))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv(downloads.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("GRADWIRE_HOME", str(Path.cwd() / "home"))
    Path("mirror/trec").mkdir(parents=True)
    yield Path("mirror/trec")
    server.shutdown()
    server.server_close()


@pytest.fixture
def made_up(served, monkeypatch):
    trec = downloads.PUBLIC_SETS["trec"]
    checksums = dict.fromkeys(trec.checksums, f"md5:{hashlib.md5(CONTENT).hexdigest()}")
    monkeypatch.setitem(downloads.PUBLIC_SETS, "trec", replace(trec, checksums=checksums))
    for name in checksums:
        (served / name).write_bytes(CONTENT)
    return served


def kept():
    return sorted(file.name for file in paths.downloads().rglob("*") if file.is_file())


def test_a_set_is_fetched_on_request_with_progress_and_only_once(made_up):
    with pytest.raises(api.GradwireError, match="gradwire download trec"):
        api.new(data="download:trec")
    shares = []
    with listening(lambda stage, share: shares.append(share)):
        api.download("trec")
    assert 0 == shares[0] < shares[1] < shares[2] < shares[-1] == 1
    api.new("t.gradwire", data="download:trec")
    assert '"path": "download:trec"' in Path("t.gradwire").read_text()
    (made_up / "train_5500.label").unlink()
    (paths.downloads() / "trec/test_500.label").write_text("damaged")
    assert Path(api.download("trec")["folder"], "test_500.label").read_bytes() == CONTENT


def test_a_wrong_absent_or_cancelled_file_is_not_kept(made_up):
    def cancel(stage, share):
        raise Cancelled

    with listening(cancel), pytest.raises(Cancelled):
        api.download("trec")
    assert kept() == []
    (made_up / "TREC_10.label").write_bytes(CONTENT[:-1])
    with pytest.raises(api.GradwireError, match="checksum"):
        api.download("trec")
    (made_up / "TREC_10.label").unlink()
    with pytest.raises(api.GradwireError, match="answered 404"):
        api.download("trec")
    assert kept() == ["train_5500.label"]


def test_the_real_trec_files_have_the_published_checksums(served, shared_data):
    for name, ours in (("train_5500.label", "TREC.train"), ("TREC_10.label", "TREC.test")):
        (served / name).write_bytes((shared_data / "trec" / ours).read_bytes())
    assert (
        api.data(api.download("trec")["path"], settings={"target": "label"})["parts"]["test"] == 492
    )  # Of 500, 8 repeat a training row.
