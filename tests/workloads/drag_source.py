"""Stands in for a file manager: a window from which the given files can be dragged.

It offers them as text/uri-list, as file managers do. Its title is "drag source".
"""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "4.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

uris = "".join(f"{Path(path).absolute().as_uri()}\r\n" for path in sys.argv[1:])
offer = Gdk.ContentProvider.new_for_bytes("text/uri-list", GLib.Bytes.new(uris.encode()))
label = Gtk.Label(label="files", width_request=120, height_request=80)
label.add_controller(Gtk.DragSource(content=offer, actions=Gdk.DragAction.COPY))
Gtk.Window(title="drag source", child=label).present()
GLib.MainLoop().run()
