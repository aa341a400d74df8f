"""A notification server and a desktop's global shortcuts, for a private session bus.

    desktop_services.py DESKTOP backend   behind the real xdg-desktop-portal
    desktop_services.py DESKTOP portal    in its place, and as strict as its version 1.21

Prints each call as a line of JSON. Lines on standard input play the user: `allow CHORD`, `decline`,
`Activated`, `Deactivated`, `rebind CHORD`.
"""

import json
import os
import sys

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import Gio, GLib

NOTIFICATIONS = "org.freedesktop.Notifications"
SHORTCUTS = "org.freedesktop.portal.GlobalShortcuts"
BACKEND = "org.freedesktop.impl.portal.GlobalShortcuts"
PORTAL_PATH = "/org/freedesktop/portal/desktop"

# How each answers. `at_once` is the key that it gives without asking the user.
DESKTOPS = {
    "plain": {},
    "gnome-48": {"code": 32767},
    "kde-5.27": {"at_once": None},
    "kde-6.3": {"at_once": "Ctrl+Shift+T", "remembers": True},
    "kde-6.4.0": {"remembers": True, "hides_results": True},
    "kde-6.7": {"remembers": True, "must_bind": True, "version": 2},
    "hyprland": {"at_once": ""},
}


def log(call, **fields):
    print(json.dumps({"call": call, **fields}), flush=True)


class Notifications(dbus.service.Object):
    @dbus.service.method(NOTIFICATIONS, "", "as")
    def GetCapabilities(self):
        return ["body", "body-markup"]

    @dbus.service.method(NOTIFICATIONS, "susssasa{sv}i", "u")
    def Notify(self, application, replaces, icon, title, body, actions, hints, timeout):
        log("Notify", title=title, body=body)
        return 1


class Desktop(dbus.service.Object):
    def __init__(self, bus, ways):
        super().__init__(bus, PORTAL_PATH)
        self.ways, self.key = ways, None

    def bound(self):
        details = {"description": "Save", "trigger_description": self.key}
        return dbus.Array([] if self.key is None else [(self.shortcut, details)], "(sa{sv})")

    def create(self, session):
        log("CreateSession")
        self.session = session
        if not self.ways.get("remembers"):
            self.key = None
        self.is_active = self.key is not None and not self.ways.get("must_bind")

    def bind(self, session, shortcuts, respond):
        assert session == self.session
        [(self.shortcut, details)] = shortcuts
        self.respond = respond
        log("BindShortcuts", **details)
        if "at_once" in self.ways or self.key:
            self.play("allow", self.key or self.ways["at_once"])

    def play(self, action, chord=""):
        if action == "allow":
            self.key, self.is_active = chord, chord is not None
            results = {} if self.ways.get("hides_results") else {"shortcuts": self.bound()}
            self.respond(self.ways.get("code", 0), results)
        elif action == "decline":
            self.respond(1, {})
        elif action == "rebind":
            self.key = chord
            self.signal("ShortcutsChanged", "oa(sa{sv})", self.session, self.bound())
        elif self.is_active:
            self.signal(action, "osta{sv}", self.session, self.shortcut, 0, {})

    def send(self, path, interface, name, signature, *values, to=None):
        message = dbus.lowlevel.SignalMessage(path, interface, name)
        if to:
            message.set_destination(to)
        message.append(*values, signature=signature)
        self.connection.send_message(message)

    @dbus.service.method(dbus.PROPERTIES_IFACE, "ss", "v")
    def Get(self, interface, name):
        return self.GetAll(interface)[name]

    @dbus.service.method(dbus.PROPERTIES_IFACE, "s", "a{sv}")
    def GetAll(self, interface):
        return {"version": dbus.UInt32(self.ways.get("version", 1))}


class Backend(Desktop):
    def signal(self, *details):
        self.send(PORTAL_PATH, BACKEND, *details)

    @dbus.service.method(BACKEND, "oosa{sv}", "ua{sv}")
    def CreateSession(self, request, session, application, options):
        self.create(session)
        return 0, {"shortcuts": self.bound()}  # without which version 1.16 of the portal crashes

    @dbus.service.method(BACKEND, "oo", "ua{sv}")
    def ListShortcuts(self, request, session):
        return 0, {"shortcuts": self.bound()}

    @dbus.service.method(BACKEND, "ooa(sa{sv})sa{sv}", "ua{sv}",
                         async_callbacks=("respond", "fail"))
    def BindShortcuts(self, request, session, shortcuts, parent, options, respond, fail):
        self.bind(session, shortcuts, respond)


class Portal(Desktop):
    registered = None

    def signal(self, *details):
        self.send(PORTAL_PATH, SHORTCUTS, *details, to=self.registered)

    def handle(self, kind, token):
        return f"{PORTAL_PATH}/{kind}/{self.registered[1:].replace('.', '_')}/{token}"

    def request(self, options):
        path = self.handle("request", options["handle_token"])
        return path, lambda code, results: GLib.idle_add(lambda: self.send(
            path, "org.freedesktop.portal.Request", "Response", "ua{sv}", code, results,
            to=self.registered))

    @dbus.service.method("org.freedesktop.host.portal.Registry", "sa{sv}", sender_keyword="caller")
    def Register(self, application, options, caller):
        if f"{application}.desktop" not in [known.get_id() for known in Gio.AppInfo.get_all()]:
            raise dbus.DBusException(f"App info not found for '{application}'",
                                     name="org.freedesktop.portal.Error.Failed")
        self.registered = caller

    @dbus.service.method(SHORTCUTS, "a{sv}", "o", sender_keyword="caller")
    def CreateSession(self, options, caller):
        if caller != self.registered:
            raise dbus.DBusException("An app id is required",
                                     name="org.freedesktop.portal.Error.NotAllowed")
        path, respond = self.request(options)
        self.create(self.handle("session", options["session_handle_token"]))
        respond(0, {"other": 1, "session_handle": self.session})
        return path

    @dbus.service.method(SHORTCUTS, "oa{sv}", "o")
    def ListShortcuts(self, session, options):
        path, respond = self.request(options)
        respond(0, {"shortcuts": self.bound()})
        return path

    @dbus.service.method(SHORTCUTS, "oa(sa{sv})sa{sv}", "o")
    def BindShortcuts(self, session, shortcuts, parent, options):
        path, respond = self.request(options)
        self.bind(session, shortcuts, respond)
        return path


def on_input(fd, condition, desktop):
    for line in os.read(fd, 4096).decode().splitlines():
        desktop.play(*line.split(" ", 1))
    return True


def main(name, role):
    bus = dbus.SessionBus(mainloop=DBusGMainLoop())
    Notifications(bus, "/org/freedesktop/Notifications")
    desktop = (Backend if role == "backend" else Portal)(bus, DESKTOPS[name])
    bus.request_name(NOTIFICATIONS)
    bus.request_name(f"org.freedesktop.impl.portal.desktop.{name.split('-')[0]}")
    if role == "portal":
        bus.request_name("org.freedesktop.portal.Desktop")
    GLib.io_add_watch(sys.stdin.fileno(), GLib.PRIORITY_DEFAULT, GLib.IO_IN, on_input, desktop)
    log("started")
    GLib.MainLoop().run()


main(*sys.argv[1:])
