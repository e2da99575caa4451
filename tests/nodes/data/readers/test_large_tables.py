"""Large text tables take a quicker way, which must give what the careful one gives."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from gradwire.nodes.data import describe
from gradwire.nodes.data.readers import bulk
from gradwire.nodes.data.readers.arrow_parser import ArrowParser
from gradwire.nodes.data.readers.large_table import LargeTable
from gradwire.nodes.library import sources
from gradwire.nodes.runtime.progress import Cancelled, listening
from gradwire.nodes.runtime.tables.table import Table

RANDOM = np.random.default_rng(0)
LINES = ["a,b,kind,code,y"] + [
    f"{RANDOM.normal():.4f},{RANDOM.integers(99) if row % 9 else ''},{'xyé'[row % 3]},0{row % 50},{row % 2}"
    for row in range(900)
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name, size in (("SMALLEST", 5000), ("_END_BYTES", 2000), ("_BLOCK_BYTES", 1500)):
        monkeypatch.setattr(bulk, name, size)


def amid(line):
    return "\n".join([*LINES[:450], line, *LINES[450:]]).encode()


CLEAN = amid("1,2,x,01,0")
QUICK = {
    "clean": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(CLEAN),
    "cp1252": CLEAN.decode().encode("cp1252"),
    "decimal comma": CLEAN.replace(b",", b";").replace(b".", b","),
    "title and notes": b"Report\n\n" + CLEAN + b"\n\nSource: us\n",
    "comments": b"# Made up\n# at random\n# " + CLEAN,
    "metadata": b"site,lat,lon,height,zone\nMoor,51.5,0.1,120,A\n" + CLEAN,
    "no header": CLEAN.partition(b"\n")[2],
    "word among numbers": amid("1,oops,x,01,0"),
    "thousands mark": amid('1,"1,234.5",x,01,0'),
    "infinity": amid("1,inf,x,01,0"),
    "blank markers": amid("NA, ?, x ,01,0"),
    "quotes": amid('"1",2,"x, y",01,0'),
}
CAREFUL = {
    "short row": amid("1,2"),
    "blank row": amid(",,,,"),
    "empty line": amid(""),
    "header again": amid(LINES[0]),
    "line break": amid('1,2,"x\ny",01,0'),
    "stray quote": amid('1,2,"x,01,0'),
    "rows between stray quotes": amid('1,2,"x,01,0\n3,4,y,02,1\n5,6,x",03,0'),
    "row commented out": amid("#1,2,x,01,0"),
    "subtotal": amid("Subtotal,2,,,"),
    "utf-16": CLEAN.decode().encode("utf-16"),
}


def seen(table):
    columns = table.columns({})
    return columns, table.head(columns, 1000), table.lines.tolist(), table.skipped, table.notices, table.layout


@pytest.mark.parametrize("form", QUICK | CAREFUL)
def test_both_ways_agree(form):
    Path("t.csv").write_bytes((QUICK | CAREFUL)[form])
    quick = LargeTable(Path("t.csv"))
    assert seen(quick) == seen(Table(Path("t.csv"), ArrowParser()))
    if form in QUICK:
        assert len(next(iter(quick.cells.values()))) < 400


def test_reading_tells_its_progress_and_can_be_cancelled():
    Path("t.csv").write_bytes(CLEAN)
    shares = []

    def listen(stage, share):
        if stage == "Reading t.csv" and (share or not shares):
            shares.append(share)
            if share > 0.5:
                raise Cancelled

    with listening(listen), pytest.raises(Cancelled):
        describe(sources.TableNode(path=str(Path("t.csv").absolute()), target="y").source())
    assert shares == sorted(set(shares))
    assert 0 == shares[0] < shares[-2] <= 0.5 < shares[-1] < 0.8
