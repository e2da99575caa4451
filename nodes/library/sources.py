"""Nodes that bring data in."""

from __future__ import annotations

from pathlib import PurePath
from typing import Literal

from ..data import (
    SAMPLE_PREFIX,
    ColumnType,
    DateOrder,
    Decimal,
    ImageSource,
    Pattern,
    ReadOptions,
    Separator,
    TableSource,
    ToySource,
    YesNo,
)
from ..data.sources import target_port
from ..declaration import DataNode, DataPath, Names, Port, Ports, setting

_VALIDATION = "The share of the rows that is held back to judge the network. Classes keep their proportions."
_SPLIT_SEED = "Settles which rows are held back. The training seed does not, so runs stay comparable."


def _file_caption(path: str) -> str:
    return PurePath(path.removeprefix(SAMPLE_PREFIX)).name or "no file chosen"


class Table(DataNode):
    """Rows of a CSV file or a spreadsheet: numbers, categories, dates and blanks.

    Numbers are standardised and a blank becomes the mean; each category becomes a feature of 0 or 1; a date
    gives its time and its place in the year, week and day. All of this is fitted on the training rows.
    Each target column has a port of its own.
    """

    name = "table"
    title = "Table"
    aliases = ("csv", "spreadsheet")

    path: DataPath = setting("", "A CSV, TSV or text file, a spreadsheet, Parquet or JSON Lines.", title="File")
    target: Names = setting((), "The column to predict, or several.")
    ignore: Names = setting((), "Columns to leave out.")
    types: dict[str, ColumnType] = setting({}, "Types for the columns whose guessed type is wrong.")
    task: Literal["auto", "classify", "regress"] = setting(
        "auto", "With auto, a target of text, or of at most 10 different whole numbers, holds classes."
    )
    header: YesNo = setting("auto", "Whether the first row names the columns. Without one they are c1, c2, …")
    test_path: DataPath = setting("", "A second file, scored once after training.", title="Test file")
    validation: float = setting(0.2, _VALIDATION, gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, ge=0)
    sheet: str = setting("", "A spreadsheet's sheet. By default, the first that has cells.")
    encoding: str = setting("", "Such as cp1250 or shift_jis. By default Unicode, or else Windows-1252.")
    separator: Separator = setting("auto", "What stands between the cells of a text file.")
    quotes: YesNo = setting("auto", "Whether quotation marks enclose cells, or are plain text.")
    first_line: int = setting(0, "The line on which the table begins, header included. With 0, it is found.", ge=0)
    last_line: int = setting(0, "The line on which the table ends. With 0, it is found.", ge=0)
    decimal: Decimal = setting("auto", "The decimal mark. The other one then marks thousands.")
    dates: DateOrder = setting("auto", "How to read a date such as 03/04/2024.")
    missing: Names = setting((), "Further values that stand for a blank, such as -999.")

    def output_ports(self) -> Ports:
        targets = (Port(target_port(index), name) for index, name in enumerate(self.target or ("target",)))
        return Port("features", "features"), *targets

    def source(self) -> TableSource:
        reading = self.model_dump(include=set(vars(ReadOptions())))
        plain = self.model_dump(exclude={"target", "types", *reading})
        return TableSource(
            targets=self.target, types=tuple(sorted(self.types.items())), reading=ReadOptions(**reading), **plain
        )

    def caption(self) -> str:
        return _file_caption(self.path)


class Images(DataNode):
    """Labelled images in IDX files, the format of MNIST.

    Pixels are standardised by the mean and deviation of the training images. Files named t10k-… or test-… in the
    same folder are the test data.
    """

    name = "images"
    title = "Images"

    path: DataPath = setting(
        "", "A folder of IDX files, or one file of images with its labels beside it.", title="Folder"
    )
    class_names: Names = setting((), "Names to show for the labels 0, 1, 2, …")
    test_path: DataPath = setting("", "Other test images than the folder's own.", title="Test folder")
    validation: float = setting(0.1, _VALIDATION, gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, ge=0)

    def output_ports(self) -> Ports:
        return Port("images", "images"), Port("target", "label")

    def source(self) -> ImageSource:
        return ImageSource(**self.model_dump())

    def caption(self) -> str:
        return _file_caption(self.path)


class Toy(DataNode):
    """Generated points in the plane, in two classes that no straight line separates.

    The columns are x, y and class, with the classes A and B.
    """

    name = "toy"
    title = "Toy data"
    aliases = ("spirals", "moons", "circles")

    pattern: Pattern = setting("spirals", "The figure that the points form.")
    points: int = setting(1000, "How many points there are.", ge=10, le=1_000_000)
    noise: float = setting(0.03, "How far points stray from the figure, whose radius is about 1.", ge=0, le=10)
    validation: float = setting(0.2, _VALIDATION, gt=0, lt=1)
    split_seed: int = setting(0, "Settles the points, and which are held back.", ge=0, title="Seed")

    def output_ports(self) -> Ports:
        return Port("features", "features"), Port("target", "class")

    def source(self) -> ToySource:
        return ToySource(**self.model_dump())

    def caption(self) -> str:
        return self.pattern


TYPES = (Table, Images, Toy)
