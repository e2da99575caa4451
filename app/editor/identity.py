"""The names by which a desktop matches the editor's windows with its menu entry."""

NAME = "Gradwire"
DESKTOP_ID = "gradwire"
WINDOWS_ID = "Gradwire.Editor"
MACOS_ID = "org.gradwire.editor"
