"""Small files that ask for a great deal. Large ones are sparse, and take no room on disk."""

import gzip
import io
import json
import os
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from gradwire.app import api
from support.samples import HEAD, chain

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


def written(name, content, size=0):
    """Filled up with zeros to `size`."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    os.truncate(name, max(size, Path(name).stat().st_size))
    return name


def pipe(name):
    os.mkfifo(name)
    return name


def device(name):
    Path(name).symlink_to("/dev/zero")
    return name


def graph(*nodes, name="net.gradwire", change=None, **training):
    api.save_graph(chain(*nodes, **training), name)
    data = json.loads(Path(name).read_text(encoding="utf-8"))
    return written(name, json.dumps(change(data) or data)) if change else name


def graph_on(kind, path, **settings):
    return graph((kind, {"path": path, **settings}), *["flatten"] * (kind == "images"), HEAD)


def block(name, inner, settings):
    """The data of a block round one node."""
    types = {"input": "block_input", "inner": inner, "output": "block_output"}
    return {
        "name": name,
        "title": name,
        "nodes": [
            {"id": id, "type": kind, "settings": settings if id == "inner" else {}} for id, kind in types.items()
        ],
        "wires": [
            {"source": "input", "source_port": "output", "target": "inner", "target_port": "input"},
            {"source": "inner", "source_port": "output", "target": "output", "target_port": "input"},
        ],
    }


def nested(depth, repeat=1, innermost=("relu", {}), stray_wires=0):
    def change(data):
        data["blocks"] = [block(f"b{level}", f"block:b{level + 1}", {"repeat": repeat}) for level in range(depth - 1)]
        data["blocks"].append(last := block(f"b{depth - 1}", *innermost))
        last["wires"] += [last["wires"][0] | {"target_port": f"p{number}"} for number in range(stray_wires)]
        data["nodes"][1] |= {"type": "block:b0", "settings": {"repeat": repeat}}

    return graph("toy", "relu", HEAD, change=change)


def described_model(name):
    with safetensors.safe_open(RELEASED / name, framework="np") as file:
        return json.loads(file.metadata()["gradwire"]), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118


def model(change, original="penguins.gwmodel"):
    described, arrays = described_model(original)
    text = change(described) or json.dumps(described)
    return written("net.gwmodel", safetensors.numpy.save(arrays, {"gradwire": text}))


def declaring_model(values, *, whole):
    """Its one array has so many values, which the file holds only if it is `whole`."""
    array = {"dtype": "F32", "shape": [values], "data_offsets": [0, 4 * values]}
    metadata = {"gradwire": json.dumps(described_model("penguins.gwmodel")[0])}
    header = json.dumps({"__metadata__": metadata, "dense_1/weight": array}).encode()
    return written("net.gwmodel", struct.pack("<Q", len(header)) + header, whole * (8 + len(header) + 4 * values))


def npy_header(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


def archive(name, members, declared=0):
    """With `declared`, its directory says that each member unpacks to so many bytes."""
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
        for member, content in members.items():
            file.writestr(member, content)
            file.getinfo(member).file_size = declared or file.getinfo(member).file_size
    return name


def idx_header(*shape):
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape)


def gzip_bomb(name, start, filling):
    """It unpacks to 8 GB."""
    return written(name, gzip.compress(start) + gzip.compress(filling * (8_000_000 // len(filling))) * 1000)


def png(name, side):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return written(name, b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b""))


def workbook(name, cells, declared=0):
    """`cells` are by their address, such as A1."""
    space = "http://schemas.openxmlformats.org"
    main, relations = f"{space}/spreadsheetml/2006/main", f"{space}/officeDocument/2006/relationships"
    rows = "".join(
        f'<row><c r="{place}" t="inlineStr"><is><t>{text}</t></is></c></row>' for place, text in cells.items()
    )

    def related(kind, target):
        link = f'<Relationship Id="rId1" Type="{relations}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{space}/package/2006/relationships">{link}</Relationships>'

    sheets = '<sheets><sheet name="Sheet" sheetId="1" r:id="rId1"/></sheets>'
    members = {
        "_rels/.rels": related("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{main}" xmlns:r="{relations}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": related("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{main}"><sheetData>{rows}</sheetData></worksheet>',
    }
    return archive(name, members, declared)


def open_in_editor(*names):
    """Prints, for each file, what the window says in a dialog or as problems once it has been opened."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication, QMessageBox

    from gradwire.app.editor.shell.window import MainWindow
    from support.user import User

    application, said = QApplication([]), []

    def answer():
        if isinstance(box := application.activeModalWidget(), QMessageBox):
            said.append(box.text())
            box.accept()

    MainWindow._warm_up = lambda window: None
    window = MainWindow()
    window.show()
    (timer := QTimer()).timeout.connect(answer)
    timer.start(10)
    for name in names:
        window.files.open_path(Path(name))
        User(window).settle()
        print(json.dumps(said or [problem.message for problem in window.document.analysis.errors]))
        said.clear()
    window.shut_down()
