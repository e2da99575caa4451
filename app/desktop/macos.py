"""An application bundle in the user's Applications folder, which starts this Python."""

from __future__ import annotations

import platform
import plistlib
import shutil
import subprocess
from pathlib import Path

from ...engine.errors import GradwireError
from ..editor.identity import MACOS_ID, NAME
from .entry import FILE_TYPES, Change, write_file, write_start_script

LSREGISTER = "/System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework/Support/lsregister"
_ICON = f"{NAME}.icns"


def _bundle() -> Path:
    return Path.home() / "Applications" / f"{NAME}.app"


def _is_ours(bundle: Path) -> bool:
    info = bundle / "Contents" / "Info.plist"
    return info.is_file() and MACOS_ID.encode() in info.read_bytes()


def _info() -> bytes:
    exported, opened = [], []
    for kind in FILE_TYPES:
        identifier, title = f"{MACOS_ID}.{kind.noun}", f"{NAME} {kind.noun}"
        exported.append(
            {
                "UTTypeIdentifier": identifier,
                "UTTypeDescription": title,
                "UTTypeConformsTo": ["public.data"],
                "UTTypeIconFile": _ICON,
                "UTTypeTagSpecification": {"public.filename-extension": [kind.suffix.removeprefix(".")]},
            }
        )
        opened.append(
            {
                "CFBundleTypeName": title,
                "CFBundleTypeRole": "Editor",
                "CFBundleTypeIconFile": _ICON,
                "LSHandlerRank": "Owner",
                "LSItemContentTypes": [identifier],
            }
        )
    return plistlib.dumps(
        {
            "CFBundleIdentifier": MACOS_ID,
            "CFBundleName": NAME,
            "CFBundlePackageType": "APPL",
            "CFBundleExecutable": NAME,
            "CFBundleIconFile": _ICON,
            "CFBundleDocumentTypes": opened,
            "UTExportedTypeDeclarations": exported,
            "NSHighResolutionCapable": True,
            # A script has no architecture, so macOS might start it under Rosetta, where our wheels would not load.
            "LSArchitecturePriority": [platform.machine()],
        }
    )


def add() -> Change:
    """Write the bundle, and have macOS read it."""
    from .icon import icon_file

    bundle = _bundle()
    if not _is_ours(bundle) and any(path.is_file() for path in bundle.rglob("*")):
        raise GradwireError(f"{bundle} exists, and was not made by this command. Move it away first.")
    write_file(bundle / "Contents" / "Info.plist", _info())
    write_file(bundle / "Contents" / "Resources" / _ICON, icon_file("ICNS"))
    write_start_script(bundle / "Contents" / "MacOS" / NAME)
    if subprocess.run([LSREGISTER, "-f", bundle], capture_output=True).returncode != 0:
        return Change(bundle, [f"Open {bundle} once, so that macOS learns which files it opens."])
    return Change(bundle)


def remove() -> Change:
    """Have macOS forget the bundle, and remove it."""
    bundle = _bundle()
    if not _is_ours(bundle):
        return Change(None)
    subprocess.run([LSREGISTER, "-u", bundle], capture_output=True)
    shutil.rmtree(bundle)
    return Change(bundle)
