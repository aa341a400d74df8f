"""A desktop portal that prefers dark until its standard input ends, and light from then on."""

import sys

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

SETTINGS = "org.freedesktop.portal.Settings"
SCHEME = ("org.freedesktop.appearance", "color-scheme")
DARK, LIGHT = 1, 2


class Portal(dbus.service.Object):
    @dbus.service.method(SETTINGS, "ss", "v")
    def Read(self, namespace, key):
        assert (namespace, key) == SCHEME
        # The real one wraps its answer twice too.
        return dbus.UInt32(DARK, variant_level=2)

    @dbus.service.signal(SETTINGS, "ssv")
    def SettingChanged(self, namespace, key, value):
        pass


bus = dbus.SessionBus(mainloop=DBusGMainLoop())
name = dbus.service.BusName("org.freedesktop.portal.Desktop", bus)
portal = Portal(bus, "/org/freedesktop/portal/desktop")
GLib.io_add_watch(sys.stdin, GLib.IO_HUP,
                  lambda *_: portal.SettingChanged(*SCHEME, dbus.UInt32(LIGHT)))
print("started", flush=True)
GLib.MainLoop().run()
