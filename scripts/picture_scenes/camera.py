"""Declaring scenes, giving each a window, and taking pictures of it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from PIL import Image, ImageOps, ImageQt
from PySide6.QtCore import QEvent, QPoint, QRect, qInstallMessageHandler
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.state.preferences import Preferences
from gradwire.app.editor.widgets.theme import apply_theme, choose_theme, color, unstyled
from gradwire.nodes.storage import paths
from support.user import User


class Picture(Protocol):
    def save(self, stem: Path) -> Path: ...


Pictures = Iterator[tuple[str, Picture]]


@dataclass(frozen=True)
class Scene:
    names: tuple[str, ...]
    play: Callable[[User], Pictures]


SCENES: list[Scene] = []


def scene(*names: str) -> Callable[[Callable[[User], Pictures]], None]:
    """Declare a function as the scene that yields the pictures with these names."""
    return lambda play: SCENES.append(Scene(names, play))


@dataclass(frozen=True)
class Still:
    image: Image.Image

    def save(self, stem: Path) -> Path:
        framed = ImageOps.expand(self.image, 1, color("edge").name())
        file = stem.with_suffix(".png")
        with_palette(framed, 256).save(file, optimize=True)
        return file


def with_palette(image: Image.Image, colors: int) -> Image.Image:
    return image.quantize(colors, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)


def start_qt() -> None:
    qInstallMessageHandler(lambda *_: None)  # The offscreen platform complains of all that it lacks.
    apply_theme(QApplication([]))
    choose_theme("light")


@contextmanager
def new_user() -> Iterator[User]:
    """Open a window as at the very first start, but in the light theme."""
    paths.preferences().unlink(missing_ok=True)
    Preferences().set("theme", "light")
    with unstyled(QApplication.instance()):
        window = MainWindow()
    window.resize(1280, 720)
    window.show()
    user = User(window)
    user.wait(window.isActiveWindow)
    try:
        yield user
    finally:
        window.close_unasked()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def pause(user: User, seconds: float = 0.3) -> None:
    """Let the window lay itself out and draw."""
    end = time.monotonic() + seconds
    user.wait(lambda: time.monotonic() > end)


def grab(widget: QWidget, area: QRect | None = None) -> Image.Image:
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # A label may just have grown.
    return ImageQt.fromqpixmap(widget.grab(area or widget.rect())).convert("RGB")


def shoot(user: User, widget: QWidget | None = None, height: int | None = None) -> Still:
    """Take the window or a part of it, or only the top `height` pixels, with no message or tooltip in the way."""
    window = user.window
    widget = widget or window
    QTest.mouseMove(window.windowHandle(), QPoint(window.width() - 1, 0))
    pause(user)
    user.canvas.toast.hide()
    window.views.toast.hide()
    area = QRect(widget.mapTo(window, QPoint()), widget.size())
    area.setHeight(min(area.height(), height or area.height()))
    return Still(grab(window, area))


def turn_to(user: User, page: QWidget) -> QWidget:
    """Show a view, and return its pane."""
    views = user.window.views
    pane = views.left if page in views.left.pages.values() else views.right
    pane.show_page(page)
    QApplication.processEvents()
    return pane


def shoot_view(
    user: User, page: QWidget, until: Callable[[], object] = lambda: True, height: int | None = None
) -> Still:
    """Take one view with its tabs, once it has what it is to show."""
    pane = turn_to(user, page)
    user.wait(until)
    return shoot(user, pane, height)
