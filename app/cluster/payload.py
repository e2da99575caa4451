"""Graphs on their way to another machine, and runs on their way back.

The other machine never learns a path of ours. There each is `files/NUMBER/NAME`, beside the run's folder.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...nodes.data.pretrained.model_files import files_read_in
from ...nodes.declaration import DataNode, NodeType
from ...nodes.document import Graph, data_with_paths, graph_from_data, graph_to_data, save_graph
from ...nodes.library import REGISTRY
from ...nodes.storage.atomic import write_atomically
from ...nodes.storage.files import reading, writing
from ...nodes.storage.strict_json import without_nan
from ..data_paths.folder_names import hidden_name
from ..models.loading import read_model
from ..models.model_file import TrainedModel

_CHECKPOINT = re.compile(r"checkpoints/[a-z0-9-]+\.gwmodel")


class RunPayload:
    """Replaces our paths by neutral names in what goes to a cluster, and restores them in what comes back."""

    def __init__(self) -> None:
        self._paths: list[str] = []

    def name_for(self, path: str) -> str:
        """Return the name under which the cluster knows a local file."""
        if path not in self._paths:
            self._paths.append(path)
        return f"files/{self._paths.index(path)}/{Path(path).name}"

    def content_of(self, name: str) -> bytes:
        """Read the local file that has this name on the cluster."""
        _, number, _, *within = name.split("/")
        path = Path(self._paths[int(number)], *within)
        with reading(path):
            return path.read_bytes()

    def pack(self, graph: Graph) -> tuple[dict[str, Any], list[str]]:
        """Return a graph as plain data with neutral names, and the names of the weight files that must go with it."""
        named: list[str] = []

        def rename(path: str) -> str:
            named.append(self.name_for(path))
            return named[-1]

        data = data_with_paths(graph, rename)
        sources = (node for node in data["nodes"] if issubclass(REGISTRY.get(node["type"], NodeType), DataNode))
        of_data = [value for node in sources for value in node["settings"].values()]
        # A model's folder is named by the data node too, for its tokenizer.
        of_weights = [name for name in dict.fromkeys(named) if named.count(name) > of_data.count(name)]
        return data, [file for name in of_weights for file in self._files_of(name)]

    def _files_of(self, name: str) -> list[str]:
        path = Path(self._local_path(name))
        return [f"{name}/{file.relative_to(path).as_posix()}" for file in files_read_in(path)] or [name]

    def _local_path(self, theirs: str) -> str:
        folder = Path(theirs).parent.name
        if folder.isdecimal():
            return self._paths[int(folder)]
        # A model hides the names of folders, these numbers among them.
        return {hidden_name(str(number)): path for number, path in enumerate(self._paths)}[folder]

    def _with_local_paths(self, graph: Graph) -> Graph:
        return graph_from_data(data_with_paths(graph, self._local_path), REGISTRY)

    def model(self, content: bytes) -> TrainedModel:
        """Read a model that the cluster has sent, and give its graph our paths."""
        with TemporaryDirectory() as scratch:
            file = Path(scratch, "sent.gwmodel")
            with writing(file):
                file.write_bytes(content)
            model = read_model(file)
        return replace(model, graph=self._with_local_paths(model.graph))

    def _edits(self, content: bytes, folder: Path) -> bytes:
        lines = []
        for text in content.splitlines():
            with suppress(ValueError):  # The last may be half written.
                lines.append(json.loads(text))
        for line in lines:
            if "graph" in line:
                graph = self._with_local_paths(graph_from_data(line["graph"], REGISTRY))
                line["graph"] = graph_to_data(graph, folder.resolve())
        return "".join(json.dumps(without_nan(line)) + "\n" for line in lines).encode()

    def unpack(self, files: dict[str, bytes], folder: Path) -> None:
        """Write a run's files into its local folder. The record goes last, since it speaks of the others."""
        with writing(folder):
            (folder / "checkpoints").mkdir(exist_ok=True)
        for name in sorted(files, key=lambda name: name == "run.json"):
            if _CHECKPOINT.fullmatch(name):
                self.model(files[name]).save(folder / name)
            elif name == "graph.gradwire":
                save_graph(self._with_local_paths(graph_from_data(json.loads(files[name]), REGISTRY)), folder / name)
            elif name == "edits.jsonl":
                write_atomically(folder / name, self._edits(files[name], folder))
            elif name in ("metrics.jsonl", "run.json"):
                write_atomically(folder / name, files[name])
