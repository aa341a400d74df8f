"""A notification server and a GlobalShortcuts portal, for a private session bus.

Prints each call as a line of JSON. Lines on standard input play the user: `allow CHORD`, `decline`,
`Activated`, `Deactivated`, `rebind CHORD`.
"""

import json
import os
import sys

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

NOTIFICATIONS = "org.freedesktop.Notifications"
SHORTCUTS = "org.freedesktop.portal.GlobalShortcuts"
PORTAL_PATH = "/org/freedesktop/portal/desktop"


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


class Portal(dbus.service.Object):
    def handle(self, kind, token):
        return f"{PORTAL_PATH}/{kind}/{self.caller[1:].replace('.', '_')}/{token}"

    def send(self, path, interface, name, signature, *values):
        message = dbus.lowlevel.SignalMessage(path, interface, name)
        message.set_destination(self.caller)
        message.append(*values, signature=signature)
        self.connection.send_message(message)

    def respond(self, code, results):
        self.send(self.request, "org.freedesktop.portal.Request", "Response", "ua{sv}", code,
                  results)

    @dbus.service.method(dbus.PROPERTIES_IFACE, "ss", "v")
    def Get(self, interface, name):
        return {(SHORTCUTS, "version"): dbus.UInt32(1)}[interface, name]

    @dbus.service.method(SHORTCUTS, "a{sv}", "o", sender_keyword="caller")
    def CreateSession(self, options, caller):
        self.caller = caller
        self.request = self.handle("request", options["handle_token"])
        self.session = self.handle("session", options["session_handle_token"])
        GLib.idle_add(self.respond, 0, {"other": 1, "session_handle": self.session})
        return self.request

    @dbus.service.method(SHORTCUTS, "oa(sa{sv})sa{sv}", "o")
    def BindShortcuts(self, session, shortcuts, parent, options):
        assert session == self.session
        [(self.shortcut, details)] = shortcuts
        self.request = self.handle("request", options["handle_token"])
        log("BindShortcuts", **details)
        return self.request

    def play(self, action, chord=""):
        details = {"description": "Save", "trigger_description": chord}
        bound = dbus.Array([(self.shortcut, details)], "(sa{sv})")
        if action == "allow":
            self.respond(0, {"shortcuts": bound})
        elif action == "decline":
            self.respond(1, {})
        elif action == "rebind":
            self.send(PORTAL_PATH, SHORTCUTS, "ShortcutsChanged", "oa(sa{sv})", self.session, bound)
        else:
            self.send(PORTAL_PATH, SHORTCUTS, action, "osta{sv}", self.session, self.shortcut, 0,
                      {})


def on_input(fd, condition, portal):
    for line in os.read(fd, 4096).decode().splitlines():
        portal.play(*line.split(" ", 1))
    return True


def main():
    bus = dbus.SessionBus(mainloop=DBusGMainLoop())
    Notifications(bus, "/org/freedesktop/Notifications")
    portal = Portal(bus, PORTAL_PATH)
    bus.request_name(NOTIFICATIONS)
    bus.request_name("org.freedesktop.portal.Desktop")
    GLib.io_add_watch(sys.stdin.fileno(), GLib.PRIORITY_DEFAULT, GLib.IO_IN, on_input, portal)
    log("started")
    GLib.MainLoop().run()


main()
