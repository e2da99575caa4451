"""Nodes that bring data in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from ..data import NAMED_PREFIXES, ImageOptions, ImageSource, Pattern, SeriesSource, TableSource, ToySource
from ..data.base_source import Duplicates, FoldRole, numbered_port
from ..data.sources.image_options import Channels
from ..data.sources.images import ImageTask
from ..data.sources.tables import Task, own_ports
from ..declaration import DataNode, DataPath, Names, Port, Ports, setting
from ..runtime.images.discovery import holds_images
from ..runtime.inputs import COLUMN_KINDS
from ..runtime.inputs.base import Blanks, Fit, Outliers, TokenUnit
from ..runtime.inputs.series import Scaling
from ..runtime.tables.options import DateOrder, Decimal, ReadOptions, Separator, Spelling, YesNo

if TYPE_CHECKING:
    _ColumnType = str
else:
    _ColumnType = Literal[tuple(COLUMN_KINDS)]

_VALIDATION = "The share of the rows that is held back to judge the network. Classes keep their proportions."
_SPLIT_SEED = "Settles which rows are held back. The training seed does not, so runs stay comparable."
_FOLDS = "The number of folds for k-fold cross-validation, or 0 for none."
_FOLD_ROLE = (
    "Whether the fold takes the place of the validation share, or is the test part. "
    "As the test part, it has no say in which epoch is the best."
)
_DUPLICATES = (
    "Rows with equal inputs stay together on one side of the split, or count as independent observations. "
    "With auto they stay together, unless so few rows are possible that repeats are natural."
)
_SIDE = "With 0 it follows the other side, or the images: small ones keep their size, and others get about 96."


class FileNode(DataNode):
    """The base of data nodes that read a file or a folder."""

    main_setting = "path"
    leading_sections: ClassVar[tuple[str, ...]] = ()
    """The sections of its settings that stand at the top of the Data tab, since they are the first thing to set."""
    reading_sections: ClassVar[tuple[str, ...]] = ("Reading", "Splitting")
    """Those that stand at its end."""

    path: DataPath = setting("", "")

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        """Whether a new graph reads a file or a folder with this node. What no node recognises is taken for a table."""
        return False

    def _options(self, kind: type[Any]) -> Any:
        return kind(**self.model_dump(include=set(vars(kind()))))

    def _source(self, kind: type[Any], **given: Any) -> Any:
        return kind(**self.model_dump(include={field.name for field in fields(kind)} - given.keys()), **given)

    def caption(self) -> str:
        named = self.path.startswith(NAMED_PREFIXES)
        return PurePath(self.path.partition(":")[2] if named else self.path).name or "no file chosen"


class ReadsImages(FileNode):
    """The base of data nodes that load image files, with the settings for their size and channels."""

    height: int = setting(0, f"The height that image files are brought to. {_SIDE}", "Images", ge=0, le=4096)
    width: int = setting(0, f"The width that image files are brought to. {_SIDE}", "Images", ge=0, le=4096)
    channels: Channels = setting("auto", "With auto, images are grey if all files are.", "Images")
    fit: Fit = setting("stretch", "What happens to an image of other proportions. Cropping loses its edges.", "Images")


class ReadsTable(FileNode):
    """The base of data nodes that read a table, with the settings for parsing and preprocessing it."""

    column_roles: ClassVar[tuple[str, ...]]
    """The roles that a column can have besides target and ignore. Each is the setting that lists its columns."""
    reading_sections = ("Splitting",)

    path: DataPath = setting(
        "", "A CSV or text file, a spreadsheet, Parquet, JSON or ARFF; or a folder or zip with a pair.", title="File"
    )
    target: Names = setting((), "The column to predict, or several.")
    ignore: Names = setting((), "Columns to leave out.")
    keep: Names = setting((), "Columns that a new starter network keeps as inputs, and does not split by.")
    types: dict[str, _ColumnType] = setting({}, "Types for the columns whose guessed type is wrong.")
    header: YesNo = setting(
        "auto", "Whether the first row names the columns. Without one they are c1, c2, …", "Reading"
    )
    header_rows: int = setting(
        0, "How many rows the header has, with those of units. With 0, it is found.", "Reading", ge=0, le=20
    )
    sheet: str = setting("", "A spreadsheet's sheet. By default, the first visible one that holds a table.", "Reading")
    encoding: str = setting("", "Such as cp1250 or cp1251. By default, it is detected.", "Reading")
    separator: Separator = setting(
        "auto", "What stands between the cells of a text file. With lines, each is a label and a text.", "Reading"
    )
    quotes: YesNo = setting("auto", "Whether quotation marks enclose cells, or are plain text.", "Reading")
    first_line: int = setting(
        0, "The line on which the table begins, header included. With 0, it is found.", "Reading", ge=0
    )
    last_line: int = setting(0, "The line on which the table ends. With 0, it is found.", "Reading", ge=0)
    decimal: Decimal = setting("auto", "The decimal mark. The other one then marks thousands.", "Reading")
    dates: DateOrder = setting("auto", "How to read a date such as 03/04/2024.", "Reading")
    date_formats: dict[str, str] = setting(
        {},
        "By column, how its dates are written: a pattern such as %d/%m/%Y %H:%M, or unix, unix_ms or spreadsheet.",
        "Reading",
        examples=[{"day": "%d/%m/%Y"}],
    )
    latest_year: int = setting(
        0, "The latest year that two digits can stand for. With 0, it is found.", "Reading", ge=0, le=9999
    )
    missing: Names = setting((), "Further values that stand for a blank, such as -999.", "Reading")
    missing_in: dict[str, Names] = setting(
        {}, "By column, values that stand for a blank in that column alone.", "Reading", examples=[{"age": ["0", "99"]}]
    )
    labels: dict[str, Spelling] = setting(
        {},
        "By column: with exact, NA is a label and AA differs from Aa. With merged, NA is a blank and case is ignored.",
        "Reading",
        examples=[{"gene": "exact"}, {"gene": "merged"}],
    )
    filter: Names = setting(
        (), "Conditions that a row must all meet to be used, such as age >= 18 or city = Paris.", "Reading"
    )
    may_lack: Names = setting(
        (), "Ignored columns that the table need not have, such as those that a bundle has left out.", "Reading"
    )
    blanks: Blanks = setting(
        "feature",
        "A blank number becomes the mean. With feature, a column that has blanks also gets a feature that marks them.",
        "Preprocessing",
    )
    outliers: Outliers = setting(
        "limit",
        "With limit, an input ten times as far out as all others counts as the end of the training range, "
        "and a target that is plainly mistyped counts as blank.",
        "Preprocessing",
    )
    categories: int = setting(
        10_000, "The most categories of one column that get a feature.", "Preprocessing", ge=1, le=100_000
    )

    def takes_one(self, role: str) -> bool:
        """Whether giving a column this role takes it from the column that had it."""
        return isinstance(getattr(self, role), str)

    def _source(self, kind: type[Any], **given: Any) -> Any:
        types = tuple(sorted(self.types.items()))
        reading = replace(
            self._options(ReadOptions),
            date_formats=tuple(sorted(self.date_formats.items())),
            missing_in=tuple(sorted(self.missing_in.items())),
            labels=tuple(sorted(self.labels.items())),
            unpivot=kind is SeriesSource,
        )
        return super()._source(kind, targets=self.target, types=types, reading=reading, **given)


class TableNode(ReadsTable, ReadsImages):
    """Rows of a CSV file or a spreadsheet: numbers, categories, dates, text and paths of images.

    Numbers are standardised; each category becomes a feature of 0 or 1; a date gives its time and its place in
    the year, week and day; and a blank is a feature too. All of this is fitted on the training rows.
    Each target has a port of its own, and so has each column whose type is set to text or image.
    """

    name = "table"
    title = "Table"
    aliases = ("csv", "spreadsheet", "text", "make_csv_dataset")
    column_roles = ("weight", "ids", "group", "time")

    task: Task = setting(
        "auto",
        "With auto, a target holds classes if it is text, two whole numbers, or up to ten that count from 0 or 1. "
        "With multilabel, cells list labels, or each target is a column of yes and no.",
    )
    ids: Names = setting((), "Columns that name the rows, and are no input.")
    weight: str = setting("", "A column that says how much each row counts in the loss.")
    features: bool = setting(True, "Whether there is a port for numbers, categories and dates.")
    validation: float = setting(0.2, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "Which of the folds is held back.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")
    duplicates: Duplicates = setting("auto", _DUPLICATES, "Splitting")
    group: str = setting(
        "", "Rows that agree in this column stay on one side of the split. It is no input.", "Splitting"
    )
    time: Names = setting((), "The latest rows are held back, by this column or by year, month and day.", "Splitting")
    validation_path: DataPath = setting(
        "", "A file of validation rows, so that none are held back.", "Splitting", title="Validation file"
    )
    test_path: DataPath = setting("", "A second file, scored once after training.", "Splitting", title="Test file")
    tokens: TokenUnit = setting("words", "What a text is cut into. Punctuation marks count as words.", "Text")
    lowercase: bool = setting(True, "Whether capitals are passed over.", "Text")
    vocabulary: int = setting(20_000, "How many of the commonest tokens are known.", "Text", ge=1, le=1_000_000)
    text_length: int = setting(
        0, "Tokens after which a text is cut. With 0, it covers 99% of the texts, up to 400.", "Text", ge=0, le=100_000
    )

    def takes_one(self, role: str) -> bool:
        return len(self.time) <= 1 if role == "time" else super().takes_one(role)

    def output_ports(self) -> Ports:
        source = self.source()
        own = (Port(port, name) for name, port in own_ports(source.types, source.taken).items())
        names = ("labels",) if self.task == "multilabel" else self.target or ("target",)
        targets = (Port(numbered_port("target", index), name) for index, name in enumerate(names))
        features = [Port("features", "features")] if self.features else []
        return *features, *own, *targets

    def source(self) -> TableSource:
        source: TableSource = self._source(TableSource, images=self._options(ImageOptions))
        return source


class Series(ReadsTable):
    """Windows over one or many series in a table, to forecast from.

    past has the targets, every other column, the calendar, and a flag for steps that were filled in. future has
    what is known ahead: the known columns, the calendar, and how far ahead each step is. static has what stays the
    same within a series. The latest times are held back, and a window's future never crosses into another part.
    """

    name = "series"
    title = "Series"
    aliases = ("forecast", "time series", "timeseries_dataset_from_array")
    leading_sections = ("Windows",)
    column_roles = ("time", "series", "known", "static")

    time: Names = setting(
        (), "A date or a number; a date and an hour; a year and a quarter or week; or year, month, day, hour, minute."
    )
    series: Names = setting((), "The columns that tell several series apart.")
    known: Names = setting(
        (), "Columns whose future values are known, such as holidays. Others are used for the past only."
    )
    static: Names = setting((), "Columns that stay the same within a series.")
    past: int = setting(
        0, "Steps that a forecast looks back. With 0, a season or two horizons.", "Windows", ge=0, le=100_000
    )
    horizon: int = setting(
        0, "Steps to forecast. With 0, a day of hours, a week of days, or a year.", "Windows", ge=0, le=100_000
    )
    season: int = setting(
        0,
        "The baseline repeats the values of this many steps before. With 0, it is found.",
        "Windows",
        ge=0,
        le=100_000,
    )
    longest_gap: int = setting(
        6, "The most missing steps in a row that are filled from the value before.", "Windows", ge=0
    )
    scaling: Scaling = setting(
        "training",
        "Targets are standardised by the training rows, or by each window's past, which follows trends.",
        "Windows",
    )
    calendar: bool = setting(True, "Whether steps get their place in the day, week and year.", "Windows")
    repeat: bool = setting(False, "Whether each future step gets the targets' values of a season before.", "Windows")
    validation: float = setting(
        0.15, "The share of the times that is held back to judge the network.", "Splitting", gt=0, lt=1
    )
    test: float = setting(
        0.0, "The share of the times, the very latest, that is scored once after training.", "Splitting", ge=0, lt=1
    )

    def output_ports(self) -> Ports:
        names = ("past", "future", "static") if self.series or self.static else ("past", "future")
        return *(Port(name, name) for name in names), Port("target", ", ".join(self.target) or "target")

    def source(self) -> SeriesSource:
        source: SeriesSource = self._source(SeriesSource)
        return source


class Images(ReadsImages):
    """Labelled images: a folder for each class, images with masks, or arrays in IDX, npy or npz files.

    Pixels are standardised by the mean and deviation of the training images. Folders and files named train, val
    and test are taken as those parts.
    """

    name = "images"
    title = "Images"
    aliases = ("photos", "masks", "ImageFolder", "image_dataset_from_directory")
    reading_sections = ("Images", "Splitting")

    path: DataPath = setting("", "A folder of images, or a file of arrays with its labels beside it.", title="Folder")
    labels_path: DataPath = setting(
        "", "A CSV file with the columns image and label, which override the folders' names.", title="Labels file"
    )
    task: ImageTask = setting("auto", "With regress, labels such as ages are numbers and not classes.")
    scaling: Literal["standard", "unit"] = setting(
        "standard", "With unit, pixels run from 0 to 1, as an RBM or a sigmoid needs."
    )
    class_names: Names = setting((), "Names to show for the labels 0, 1, 2, …")
    validation: float = setting(0.1, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "Which of the folds is held back.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")
    duplicates: Duplicates = setting("auto", _DUPLICATES, "Splitting")
    test_path: DataPath = setting("", "Other test images than the folder's own.", "Splitting", title="Test folder")

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        return holds_images(path)

    @classmethod
    def implied_by(cls, changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, object]:
        """The labels stay with a folder that is moved, renamed or copied. In another, equal names are other images."""
        old, new, labels = present.get("path"), changes.get("path"), present.get("labels_path")
        if not (isinstance(old, str) and isinstance(new, str) and isinstance(labels, str) and old and labels):
            return {}
        may_be_renamed = not old.startswith(NAMED_PREFIXES) and not os.path.lexists(old) and os.path.lexists(labels)
        return {} if PurePath(old).name == PurePath(new).name or may_be_renamed else {"labels_path": ""}

    def output_ports(self) -> Ports:
        return Port("images", "images"), Port("target", "label")

    def source(self) -> ImageSource:
        source: ImageSource = self._source(ImageSource, images=self._options(ImageOptions))
        return source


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
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "Which of the folds is held back.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")

    def output_ports(self) -> Ports:
        return Port("features", "features"), Port("target", "class")

    def source(self) -> ToySource:
        return ToySource(**self.model_dump())

    def caption(self) -> str:
        return self.pattern


TYPES: tuple[type[DataNode], ...] = (TableNode, Images, Series, Toy)
