"""Qt's plugins, but for two: the virtual keyboard is GPL only, and the GTK theme brings all GTK."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

_UNWANTED = ("virtualkeyboard", "qgtk3")

hiddenimports, _plugins, datas = add_qt6_dependencies(__file__)
binaries = [each for each in _plugins if not any(word in Path(each[0]).name for word in _UNWANTED)]
