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

_VALIDATION = "Fraction of the rows held out for validation, stratified by class."
_SPLIT_SEED = "Random seed for the split. It is separate from the training seed, so runs stay comparable."
_FOLDS = "The number of folds for k-fold cross-validation, or 0 for none."
_FOLD_ROLE = (
    "Use the held-out fold as the validation set or as the test set. "
    "A test set plays no part in choosing the best epoch."
)
_DUPLICATES = (
    "Keep rows with identical inputs on one side of the split, or treat them as independent. "
    "auto keeps them together, unless repeats are expected by chance."
)
_SIDE = "0 follows the other side if set; otherwise small images keep their size, and others get about 96."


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

    height: int = setting(0, f"Resize images to this height. {_SIDE}", "Images", ge=0, le=4096)
    width: int = setting(0, f"Resize images to this width. {_SIDE}", "Images", ge=0, le=4096)
    channels: Channels = setting("auto", "Grey or colour. auto uses grey if all files are grey.", "Images")
    fit: Fit = setting("stretch", "How to fit an image with a different aspect ratio.", "Images")


class ReadsTable(FileNode):
    """The base of data nodes that read a table, with the settings for parsing and preprocessing it."""

    column_roles: ClassVar[tuple[str, ...]]
    """The roles that a column can have besides target and ignore. Each is the setting that lists its columns."""
    reading_sections = ("Splitting",)

    path: DataPath = setting(
        "",
        "A CSV or text file, a spreadsheet, Parquet, JSON or ARFF; or a folder or zip with train and test files.",
        title="File",
    )
    target: Names = setting((), "The column to predict, or several.")
    ignore: Names = setting((), "Columns to leave out.")
    keep: Names = setting((), "Columns that a new starter network must keep as inputs, and not split by.")
    types: dict[str, _ColumnType] = setting({}, "Override the detected types of columns.")
    header: YesNo = setting("auto", "Whether the first row has the column names. If not, they are c1, c2, …", "Reading")
    header_rows: int = setting(
        0, "Number of header rows, including rows of units. 0 detects it.", "Reading", ge=0, le=20
    )
    sheet: str = setting("", "The sheet to read. By default, the first visible one that holds a table.", "Reading")
    encoding: str = setting("", "Text encoding, such as cp1250. By default, it is detected.", "Reading")
    separator: Separator = setting(
        "auto", "The delimiter of a text file. lines reads each line as a label and a text.", "Reading"
    )
    quotes: YesNo = setting("auto", "Whether quotation marks enclose cells, or are plain text.", "Reading")
    first_line: int = setting(0, "The line on which the table begins, header included. 0 detects it.", "Reading", ge=0)
    last_line: int = setting(0, "The line on which the table ends. 0 detects it.", "Reading", ge=0)
    decimal: Decimal = setting("auto", "The decimal separator. The other mark then separates thousands.", "Reading")
    dates: DateOrder = setting("auto", "How to read a date such as 03/04/2024.", "Reading")
    date_formats: dict[str, str] = setting(
        {},
        "Date format by column: a pattern such as %d/%m/%Y %H:%M, or unix, unix_ms or spreadsheet.",
        "Reading",
        examples=[{"day": "%d/%m/%Y"}],
    )
    latest_year: int = setting(
        0, "The latest year that a two-digit year can mean. 0 detects it.", "Reading", ge=0, le=9999
    )
    missing: Names = setting((), "Extra values to treat as missing, such as -999.", "Reading")
    missing_in: dict[str, Names] = setting(
        {}, "Values to treat as missing, by column.", "Reading", examples=[{"age": ["0", "99"]}]
    )
    labels: dict[str, Spelling] = setting(
        {},
        "How to match labels, by column. "
        "exact is case-sensitive and keeps NA as a label; merged ignores case and treats NA as missing.",
        "Reading",
        examples=[{"gene": "exact"}, {"gene": "merged"}],
    )
    filter: Names = setting(
        (), "Use only rows that meet all these conditions, such as age >= 18 or city = Paris.", "Reading"
    )
    may_lack: Names = setting((), "Ignored columns that may be absent, such as those left out of a bundle.", "Reading")
    blanks: Blanks = setting(
        "feature",
        "Missing numbers are imputed with the mean. feature also adds a missing-value indicator.",
        "Preprocessing",
    )
    outliers: Outliers = setting(
        "limit",
        "limit clips an input that lies ten times further out than all others to the training range, and treats an "
        "obviously mistyped target as missing.",
        "Preprocessing",
    )
    categories: int = setting(
        10_000, "Maximum number of one-hot categories per column.", "Preprocessing", ge=1, le=100_000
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

    Numbers are standardised, categories are one-hot encoded, dates give a time and calendar features, and missing
    values get an indicator. All of this is fitted on the training set. Each target has its own port, and so has each
    column of the type text, image or embedding.
    """

    name = "table"
    title = "Table"
    aliases = ("csv", "spreadsheet", "text", "make_csv_dataset")
    column_roles = ("weight", "ids", "group", "time")

    task: Task = setting(
        "auto",
        "auto classifies if the target is text, two whole numbers, or up to ten counting from 0 or 1. "
        "multilabel takes lists of labels, or several yes/no columns.",
    )
    ids: Names = setting((), "Columns that identify rows. They are not inputs.")
    weight: str = setting("", "A column of sample weights for the loss.")
    features: bool = setting(True, "Provide the port for numbers, categories and dates.")
    validation: float = setting(0.2, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "The fold to hold out.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")
    duplicates: Duplicates = setting("auto", _DUPLICATES, "Splitting")
    group: str = setting(
        "", "Keep rows with the same value in this column on one side of the split. It is not an input.", "Splitting"
    )
    time: Names = setting(
        (), "Split by time: validate on the latest rows, by this column or by year, month and day.", "Splitting"
    )
    validation_path: DataPath = setting(
        "", "A separate validation set, used instead of a split.", "Splitting", title="Validation file"
    )
    test_path: DataPath = setting("", "A test set, scored once after training.", "Splitting", title="Test file")
    tokens: TokenUnit = setting(
        "words",
        "How text is split into tokens. Punctuation marks count as words. "
        "ngrams gives a text's words, short phrases and parts "
        "of words as a bag, in no order.",
        "Text",
    )
    lowercase: bool = setting(True, "Convert text to lower case.", "Text")
    vocabulary: int = setting(20_000, "Vocabulary size. The most frequent tokens are kept.", "Text", ge=1, le=1_000_000)
    text_length: int = setting(
        0, "Truncate texts to this many tokens. 0 covers 99% of the texts, up to 400.", "Text", ge=0, le=100_000
    )
    tokenizer: DataPath = setting(
        "",
        "A pretrained model's tokenizer, in place of tokens, lowercase and vocabulary: hub:OWNER/NAME, a model's "
        "folder or a tokenizer.json. It follows a Text encoder. A text_length of 0 then covers 98% of the texts.",
        "Text",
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
    """Sliding windows over one or many time series in a table, for forecasting.

    past has the targets, every other column, the calendar, and a flag for steps that were filled in. future has what is
    known ahead: the known columns, the calendar, and how far ahead each step is. static has what stays the same within
    a series. The latest times are held out, and no horizon crosses a split.
    """

    name = "series"
    title = "Series"
    aliases = ("forecast", "time series", "timeseries_dataset_from_array")
    leading_sections = ("Windows",)
    column_roles = ("time", "series", "known", "static")

    time: Names = setting(
        (),
        "The time columns: a date or number; date and hour; year and quarter or week; or year, month, day, hour, "
        "minute.",
    )
    series: Names = setting((), "The columns that identify each series.")
    known: Names = setting(
        (), "Columns whose future values are known, such as holidays. Others are used for the past only."
    )
    static: Names = setting((), "Columns that stay the same within a series.")
    past: int = setting(0, "Look-back window, in steps. 0 picks a season or two horizons.", "Windows", ge=0, le=100_000)
    horizon: int = setting(
        0, "Steps to forecast. 0 picks a day for hourly data, a week for daily, or a year.", "Windows", ge=0, le=100_000
    )
    season: int = setting(
        0, "Seasonal period in steps, for the seasonal naive baseline. 0 detects it.", "Windows", ge=0, le=100_000
    )
    longest_gap: int = setting(6, "The longest gap to forward-fill, in steps.", "Windows", ge=0)
    scaling: Scaling = setting(
        "training",
        "Standardise targets by the training set, or by each window's past, which handles trends.",
        "Windows",
    )
    calendar: bool = setting(True, "Add features for the time of day, week and year.", "Windows")
    repeat: bool = setting(False, "Give each future step the targets from one season earlier.", "Windows")
    validation: float = setting(0.15, "Fraction of the time steps held out for validation.", "Splitting", gt=0, lt=1)
    test: float = setting(
        0.0, "Fraction of the time steps, at the end, held out as a test set.", "Splitting", ge=0, lt=1
    )

    def output_ports(self) -> Ports:
        names = ("past", "future", "static") if self.series or self.static else ("past", "future")
        return *(Port(name, name) for name in names), Port("target", ", ".join(self.target) or "target")

    def source(self) -> SeriesSource:
        source: SeriesSource = self._source(SeriesSource)
        return source


class Images(ReadsImages):
    """Labelled images: a folder for each class, images with masks, or arrays in IDX, npy or npz files.

    Pixels are standardised with the training set's mean and standard deviation. Folders and files named train, val and
    test give the split.
    """

    name = "images"
    title = "Images"
    aliases = ("photos", "masks", "ImageFolder", "image_dataset_from_directory")
    reading_sections = ("Images", "Splitting")

    path: DataPath = setting("", "A folder of images, or a file of arrays with its labels beside it.", title="Folder")
    labels_path: DataPath = setting(
        "", "A CSV file with the columns image and label, which override the folders' names.", title="Labels file"
    )
    task: ImageTask = setting("auto", "regress treats labels, such as ages, as numbers instead of classes.")
    scaling: Literal["standard", "unit"] = setting(
        "standard", "standard standardises pixels. unit scales them to 0 to 1, for an RBM or a sigmoid."
    )
    class_names: Names = setting((), "Names to show for the labels 0, 1, 2, …")
    validation: float = setting(0.1, _VALIDATION, "Splitting", gt=0, lt=1)
    split_seed: int = setting(0, _SPLIT_SEED, "Splitting", ge=0)
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "The fold to hold out.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")
    duplicates: Duplicates = setting("auto", _DUPLICATES, "Splitting")
    test_path: DataPath = setting(
        "", "Test images to use instead of the folder's own.", "Splitting", title="Test folder"
    )

    @classmethod
    def recognizes(cls, path: Path) -> bool:
        return holds_images(path)

    @classmethod
    def implied_by(cls, changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, object]:
        """Keep the labels file if the folder was moved, renamed or copied. Clear it for a different folder."""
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
    """Synthetic 2D points in two classes that are not linearly separable.

    The columns are x, y and class, with the classes A and B.
    """

    name = "toy"
    title = "Toy data"
    aliases = ("spirals", "moons", "circles")

    pattern: Pattern = setting("spirals", "The pattern that the points form.")
    points: int = setting(1000, "Number of points.", ge=10, le=1_000_000)
    noise: float = setting(0.03, "Amount of noise. The pattern's radius is about 1.", ge=0, le=10)
    validation: float = setting(0.2, _VALIDATION, gt=0, lt=1)
    split_seed: int = setting(0, "Random seed for the points and the split.", ge=0, title="Seed")
    folds: int = setting(0, _FOLDS, "Splitting", ge=0, le=1000)
    fold: int = setting(1, "The fold to hold out.", "Splitting", ge=1, le=1000)
    fold_role: FoldRole = setting("validation", _FOLD_ROLE, "Splitting")

    def output_ports(self) -> Ports:
        return Port("features", "features"), Port("target", "class")

    def source(self) -> ToySource:
        return ToySource(**self.model_dump())

    def caption(self) -> str:
        return self.pattern


TYPES: tuple[type[DataNode], ...] = (TableNode, Images, Series, Toy)
