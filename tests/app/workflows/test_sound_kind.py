"""Sound as a new input kind, from folders of WAV files to its starter, view and exports, takes five source files."""

import json
import wave
from pathlib import Path

import numpy as np
import pytest

from support.extended_source import run_python, source_with
from support.samples import written

KIND = """
import wave
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cards import SamplePlot, card_picture
from ..starter_layers import Branch, conv
from .files import FileStep

RATE, FRAME = 8000, 64
_ANGLES = 2 * np.pi * np.outer(np.arange(FRAME), np.arange(FRAME // 2)) / FRAME
COSINES, SINES = (np.hanning(FRAME)[:, None] * part(_ANGLES) for part in (np.cos, np.sin))


def spectrograms(clips):
    frames = clips.reshape(len(clips), -1, FRAME)
    return np.log(np.square(frames @ COSINES) + np.square(frames @ SINES) + 0.01)[..., None]


@dataclass(frozen=True, kw_only=True)
class Spectrogram(FileStep):
    column_type = "sound"
    port = "sounds"
    suffixes = (".wav",)

    step: Literal["spectrogram"] = "spectrogram"
    samples: int
    mean: float

    @classmethod
    def fit_to(cls, column, values, options):
        return cls(column=column, samples=values.shape[0], mean=float(spectrograms(values.read()).mean()))

    @property
    def port_shape(self):
        return self.samples // FRAME, FRAME // 2, 1

    @property
    def raw_shape(self):
        return (self.samples,)

    def encode(self, values, dtype):
        return np.asarray(spectrograms(values) - self.mean, dtype)

    def preview(self, values, row):
        return card_picture(spectrograms(values[row : row + 1].read())[0], 1)

    def plot(self, encoded):
        return SamplePlot("image", encoded.swapaxes(0, 1)[None, ::-1], 1, quantity="Log power")

    def starter_branch(self, shape, rows, classifies):
        return Branch([conv(5), ("max_pool", {}), ("flatten", {})], max_epochs=8)

    def write_synthetic(self, stem, number, random):
        with wave.open(str(stem.with_suffix(".wav")), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(random.normal(0, 3000, self.samples + number).astype("<i2").tobytes())
        return stem.with_suffix(".wav")


KINDS = (Spectrogram,)
"""

READER = """
import wave
from dataclasses import dataclass

import numpy as np

from ..columns import Categorical
from ..file_samples import FileSamples
from ..files.class_folders import sort_into_sets
from ..files.listing import walk
from ..image_stack import ImageStack
from ..inputs.sounds import FRAME, RATE, Spectrogram
from ..tables.folders import tables_in
from .files import FileReader


def read_wav(path, samples):
    with wave.open(str(path)) as file:
        clip = np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, file.getnchannels())
        times = np.arange(len(clip)) / file.getframerate()
    return np.interp(np.arange(samples) / RATE, times, clip.mean(axis=1) / 2**15, right=0)


@dataclass(frozen=True)
class SoundReader(FileReader):
    kind = Spectrogram

    seconds: float = 0.25

    def names(self, path):
        return list(filter(Spectrogram.is_file, walk(path)))

    def holds(self, path):
        return path.is_dir() and not tables_in(path) and bool(self.names(path))

    def decode(self, files, names, identity, fitted):
        samples = fitted.samples if fitted else int(self.seconds * RATE) // FRAME * FRAME
        clips, places, faults = np.zeros((len(files), samples), np.float32), np.arange(len(files)), {}
        for place, file in enumerate(files):
            try:
                clips[place] = read_wav(file, samples)
            except (wave.Error, EOFError):
                places[place], faults[place] = -1, "it is not a WAV file"
        return ImageStack(clips, places, names), faults

    def read(self, path, names, step, labels=None):
        stack, faults = self.decode([path / name for name in names], names, str(path), step)
        columns = {step.column if step else "sound": stack} | ({"label": Categorical.of(labels)} if labels else {})
        return FileSamples(columns, {"file": names}, faults=faults)

    def read_part(self, path, schema, scored, part):
        sets = sort_into_sets(path, self.names(path))
        found = sets.get(part) or sets["training"]
        return self.read(path, found.names, schema.file_step, found.labels if scored else None)

    def read_all(self, path, schema):
        return [self.read(path, self.names(path), schema.file_step)]

    def read_memory(self, data, step):
        return FileSamples({step.column: ImageStack.of(np.array(data))}, {"place": list(map(str, range(len(data))))})


READER = SoundReader
"""

SOURCE = """
from dataclasses import dataclass

from ...runtime.files.class_folders import sort_into_sets
from ...runtime.inputs.sounds import Spectrogram
from ...runtime.new_rows.sounds import SoundReader
from ..locations import locate
from .files import FileSource


@dataclass(frozen=True, kw_only=True)
class SoundSource(FileSource):
    kind = Spectrogram

    seconds: float

    def read(self, preview, schema):
        path, reader = locate(self.path), SoundReader(self.seconds)
        sets = sort_into_sets(path, reader.names(path))
        names = sets["training"].names
        found = reader.read(path, names, schema and schema.file_step, sets["training"].labels)
        preview.skipped = [(names[place], why) for place, why in found.faults.items()]
        readable = found.columns["sound"].places >= 0
        return {name: values[readable] for name, values in found.columns.items()}, sets
"""

NODE = """
from ..data.sources.sounds import SoundSource
from ..runtime.new_rows.sounds import SoundReader


class Sounds(FileNode):
    "WAV files, in a folder for each class."

    name = "sounds"
    title = "Sounds"
    leading_sections = ("Clips",)

    seconds: float = setting(0.25, "The length that clips are cut or padded to.", "Clips", gt=0)
    validation: float = setting(0.2, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)

    @classmethod
    def recognizes(cls, path):
        return SoundReader().holds(path)

    def output_ports(self):
        return Port("sounds", "sounds"), Port("target", "label")

    def source(self):
        return self._source(SoundSource)


TYPES = (*TYPES, Sounds)
"""

FORM = """
from ....engine.graph import BATCH
from ...runtime.inputs.sounds import COSINES, FRAME, SINES, Spectrogram


class SoundForm(OnnxForm):
    dtype = np.float32

    def about(self):
        return "A clip's samples at 8 kHz, from -1 to 1."

    def write(self, graph, x):
        frames = graph.reshape(x, (BATCH, self.step.samples // FRAME, FRAME))
        real, imaginary = (graph("MatMul", frames, graph.constant(basis, np.float32)) for basis in (COSINES, SINES))
        power = graph("Add", graph("Mul", real, real), graph("Mul", imaginary, imaginary))
        return graph("Unsqueeze", graph("Sub", graph("Log", graph("Add", power, 0.01)), self.step.mean), [-1])

    def sample(self, shape, random, may_be_blank):
        return random.normal(0, 0.1, shape).astype(np.float32)


FORMS[Spectrogram] = SoundForm
"""

JOURNEY = """
import json
from gradwire.app import api
from gradwire.app.inspection.pictures import data_thumbnail
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze

graph = api.new(data="tones", settings={"seconds": 0.128})
picture = data_thumbnail(describe(analyze(graph, describe).source))
found = {
    "data": api.data("tones"),
    "filters": [node.settings.get("filters") for node in graph.nodes.values()],
    "picture": [picture.kind, picture.quantity, picture.values.shape],
    "train": api.train(graph, "m.gwmodel", device="numpy"),
}
api.predict("m.gwmodel", "new", "product.csv", device="numpy")
for to, output in (("onnx", "m.onnx"), ("numpy", "predictor"), ("pytorch", "code"), ("report", "m.html")):
    found[to] = api.export("m.gwmodel", to, output)
print(json.dumps(found))
"""


def write_tone(name, hertz, rate=16_000):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((9000 * np.sin(2 * np.pi * hertz * np.arange(rate // 5) / rate)).astype("<i2").tobytes())


@pytest.mark.slow
def test_sound_is_read_trained_on_plotted_predicted_and_exported(tmp_path):
    source_with(
        tmp_path / "source",
        {
            "nodes/runtime/inputs/sounds.py": KIND,
            "nodes/runtime/new_rows/sounds.py": READER,
            "nodes/data/sources/sounds.py": SOURCE,
            "nodes/library/sources.py": NODE,
            "nodes/exchange/onnx_out/input_forms.py": FORM,
        },
    )
    for number in range(40):
        write_tone(f"tones/low/{number}.wav", 400 + 5 * number)
        write_tone(f"tones/high/{number}.wav", 2000 + 5 * number)
    write_tone("new/a.wav", 500, 44_100)
    write_tone("new/b.wav", 2100, 8000)
    for name in ("tones/low/broken.wav", "new/c.wav"):
        Path(name).write_bytes(b"This is not a sound.")

    found = json.loads(run_python("-c", JOURNEY, PYTHONPATH=str(tmp_path / "source")))
    assert found["data"]["skipped"] == [{"where": "low/broken.wav", "why": "it is not a WAV file"}]
    assert 5 in found["filters"]
    assert found["picture"] == ["image", "Log power", [1, 32, 16, 1]]
    assert found["train"]["validation"]["accuracy"] == 1
    for to in ("onnx", "numpy"):
        assert found[to]["max_difference"] < 1e-4
        assert not found[to].get("notices")  # One would say that it was not checked.

    run_python("predictor/predict.py", "new", "-o", "exported.csv")
    for name in ("product.csv", "exported.csv"):
        assert [row["prediction"] for row in written(name)] == ["low", "high", ""]
