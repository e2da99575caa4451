"""Reading an ONNX file without trusting the sizes and paths that it declares."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from numpy.typing import NDArray
from onnx import TensorProto

from ....engine.errors import GradwireError
from ...storage.files import reading
from ...storage.limits import MAX_ONNX_BYTES, MAX_ONNX_NODES
from ...storage.size_checks import require_memory
from .structure import OWN_DOMAINS, names_read

SMALLER = "Choose a smaller model."


class DamagedOnnx(GradwireError):
    """Raised for an ONNX file that contradicts itself."""

    def __init__(self, why: str) -> None:
        super().__init__(f"The ONNX file is damaged: {why}. Export or download it again.")


@dataclass(frozen=True)
class OnnxFile:
    """A loaded ONNX model, with the name of its file."""

    model: onnx.ModelProto
    name: str

    @cached_property
    def opset(self) -> int:
        """The version of the standard operators that it uses."""
        return max((int(one.version) for one in self.model.opset_import if one.domain in OWN_DOMAINS), default=1)

    @cached_property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        """The inputs that its nodes read. Old files list their weights among the inputs too."""
        graph = self.model.graph
        read = {name for node in graph.node for name in names_read(node)} | {one.name for one in graph.output}
        read -= {tensor.name for tensor in graph.initializer}
        return [one for one in graph.input if one.name in read]

    @cached_property
    def is_half(self) -> bool:
        """Whether it rounds to float16 anywhere."""
        graph = self.model.graph
        types = {one.type.tensor_type.elem_type for one in (*graph.input, *graph.output)}
        types |= {one.i for node in graph.node if node.op_type == "Cast" for one in node.attribute if one.name == "to"}
        types |= {tensor.data_type for tensor in graph.initializer}
        return bool(types & {TensorProto.FLOAT16, TensorProto.BFLOAT16})


def widened(values: Any) -> NDArray[Any]:
    """Return an array, with 16-bit floats converted to float32."""
    array = np.asarray(values)
    return array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array


def array_of(tensor: TensorProto) -> NDArray[Any]:
    """Convert an ONNX tensor to an array, checking the size that it declares."""
    try:
        if min(tensor.dims, default=0) < 0 or math.prod(tensor.dims) > MAX_ONNX_BYTES:
            raise ValueError
        return widened(onnx.numpy_helper.to_array(tensor))
    except (ValueError, TypeError, KeyError):
        raise DamagedOnnx(
            f'"{tensor.name[:80]}" does not hold the {list(tensor.dims)} values that it declares'
        ) from None


def _tensors(message: Any) -> Iterator[TensorProto]:
    """Yield every tensor in a message, wherever it lies, so that no later reader follows an unchecked path."""
    for field, value in message.ListFields():
        if field.type == field.TYPE_STRING and field.name != "doc_string":
            if isinstance(value, bytes) or (not isinstance(value, str) and bytes in map(type, value)):
                raise DamagedOnnx("a name in it is not UTF-8")
        elif field.message_type is not None:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from [item] if isinstance(item, TensorProto) else _tensors(item)


def _load_external(tensor: TensorProto, folder: Path, room: int) -> int:
    """Read a tensor's external data into it. Returns how many bytes that took."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    file = Path(os.path.realpath(folder / location)) if "\0" not in location else folder
    if Path(location).is_absolute() or folder not in file.parents:
        raise GradwireError(
            f'The weights "{tensor.name[:80]}" refer to "{location[:200]}", which is outside the model\'s folder, '
            "so they are not read. Save the model with its weights inside it or beside it."
        )
    if not file.is_file():
        raise GradwireError(f'The weights are in a second file, "{location}", which is missing. Put it in {folder}.')
    try:
        size = math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", size))
    except (KeyError, ValueError):
        raise DamagedOnnx(f'the type or the location of "{tensor.name[:80]}" cannot be read') from None
    if min(offset, length) < 0 or length > size or offset + length > file.stat().st_size:
        raise DamagedOnnx(f'"{location}" does not hold the {size:,} bytes that "{tensor.name[:80]}" declares')
    if length > room:
        raise GradwireError("The weights take over 2 GB, which is more than can be imported. Choose a smaller model.")
    require_memory(MAX_ONNX_BYTES - room + length, "With its weights, the model", SMALLER)
    with reading(file), file.open("rb") as opened:
        opened.seek(offset)
        tensor.raw_data = opened.read(length)
    del tensor.external_data[:]
    tensor.data_location = TensorProto.DEFAULT
    return length


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from _all_nodes(graph.node)


def _require_size(model: onnx.ModelProto, path: Path) -> None:
    """Check the model's size with its functions inlined. If each calls the next twice, a few lines make billions of
    nodes.
    """

    def called(nodes: Iterable[onnx.NodeProto]) -> list[tuple[str, str, str]]:
        return [
            ("" if one.domain in OWN_DOMAINS else one.domain, one.op_type, one.overload) for one in _all_nodes(nodes)
        ]

    calls, counts, sizes = {}, dict[tuple[str, str, str], int](), dict[tuple[str, str, str], int]()
    for function in model.functions:
        key = "" if function.domain in OWN_DOMAINS else function.domain, function.name, function.overload
        if key in calls:
            raise DamagedOnnx(f'it has two functions named "{function.name[:80]}"')
        calls[key], sizes[key] = called(function.node), function.ByteSize()
    try:
        order = [key for key in TopologicalSorter(calls).static_order() if key in calls]
    except CycleError:
        raise DamagedOnnx("one of its functions calls itself") from None
    for key in order:
        counts[key] = min(1 + sum(counts.get(other, 1) for other in calls[key]), MAX_ONNX_NODES + 1)
        sizes[key] = min(sizes[key] + sum(sizes.get(other, 0) for other in calls[key]), MAX_ONNX_BYTES + 1)
    used = called(model.graph.node)
    if sum(counts.get(key, 1) for key in used) > MAX_ONNX_NODES:
        opened = ", with its functions expanded," if calls else ""
        raise GradwireError(f"{path}{opened} has over {MAX_ONNX_NODES:,} nodes, too many to import. {SMALLER}")
    if (size := sum(sizes.get(key, 0) for key in used)) > MAX_ONNX_BYTES:
        raise GradwireError(f"{path}, with its functions expanded, takes over 2 GB, too much to import. {SMALLER}")
    require_memory(size, f"{path}, with its functions expanded,", SMALLER)


def read_onnx(path: Path) -> OnnxFile:
    """Load an ONNX file with its external weights, and inline its functions. Raises GradwireError."""
    with reading(path):
        if path.stat().st_size > MAX_ONNX_BYTES:
            raise GradwireError(
                f"{path} is not a regular file of at most 2 GB, as an ONNX file must be. Choose another file."
            )
        require_memory(path.stat().st_size, str(path), SMALLER)
        content = path.read_bytes()
    try:
        model = onnx.load_model_from_string(content)  # Unlike onnx.load, it reads no external data.
    except Exception:
        model = onnx.ModelProto()
    if not model.graph.output or not model.opset_import:
        raise GradwireError(
            f"{path} is not an ONNX model: it is truncated, or another kind of file. Export or download it again."
        )
    room, folder = MAX_ONNX_BYTES - len(content), Path(os.path.realpath(path.parent))
    for tensor in _tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            room -= _load_external(tensor, folder, room)
    _require_size(model, path)
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model)
        except Exception as error:
            raise DamagedOnnx(f"its functions cannot be expanded ({str(error)[:200]})") from None
    original = OnnxFile(model, path.name)
    # onnxruntime would ask for the inputs that nothing reads, such as the columns that a pipeline drops.
    needed = {one.name for one in original.inputs} | {tensor.name for tensor in model.graph.initializer}
    for place in reversed(range(len(model.graph.input))):
        if model.graph.input[place].name not in needed:
            del model.graph.input[place]
    return original
