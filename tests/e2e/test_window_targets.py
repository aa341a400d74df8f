"""The Open Trace Capture File dialog, with real monitors on this machine and across a network."""

import os
import re
import shutil
import signal

import pytest

from harness.display import Display
from harness.machine import freeze, stop, wait_for
from harness.trail import Trail
from harness.window import Analyzer

DIALOG = "Open Trace Capture File"


@pytest.fixture(scope="module")
def recorded(shared_machine, workload):
    """The bytes of a short capture, and of a longer one."""
    return [shared_machine.record(workload("split.c"), length, name=f"{length}.trail").read_bytes()
            for length in (100, 600)]


def store(machine, files):
    """Copies captures into a machine's folder by hand."""
    machine.run("mkdir", "-p", machine.captures)
    for name, contents in files.items():
        (machine.captures / name).write_bytes(contents)
        machine.own(machine.captures / name)


def listed(app, count):
    """The rows of the list, once there are so many."""
    app.wait(lambda screen: len(screen.first(name="captures").rows()) == count, f"{count} rows")
    return app.screen().first(name="captures").table()


def quantity(text):
    number, unit = text.split()
    return float(number) * {"s": 1e9, "ms": 1e6, "µs": 1e3, "B": 1, "KiB": 1024}[unit]


def names(app, count):
    return [row["Name"] for row in listed(app, count)]


def wait_for_names(app, *wanted):
    app.wait(lambda screen: tuple(row[0] for row in screen.first(name="captures").rows()) == wanted,
             f"the list to be {wanted}")


def test_this_machine_connect_double_click_and_a_second_capture(machine, display, recorded):
    store(machine, {"older.trail": recorded[0], "newer.trail": recorded[1]})
    with Analyzer(machine, display) as app:
        app.find(title=DIALOG, active=True)
        app.click(name="known-targets")
        app.click(node="row", shows="<This Machine>")
        app.wait_until_gone(node="popover")
        app.click("Connect")
        app.find("Connected")
        newer, older = listed(app, 2)
        assert list(newer) == ["Name", "Program", "Time", "Length", "Worst Frame", "Size",
                               "Trigger", "Origin", "Note"]
        assert (newer["Name"], older["Name"], newer["Program"]) == (
            "newer.trail", "older.trail", "split")
        expected = machine.json("list")[1]
        assert newer["Trigger"] == expected["trigger"]
        assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", newer["Time"])
        assert quantity(newer["Length"]) == pytest.approx(expected["duration_ns"], rel=0.01)
        assert quantity(newer["Size"]) == pytest.approx(len(recorded[1]), rel=0.01)

        app.click("older.trail", times=2)
        app.wait_for_capture("older.trail")
        app.find("sixty")

        app.menu("File", "Open…")
        app.find(title=DIALOG, active=True)
        app.click("newer.trail")
        app.click("Open")
        app.wait_for_capture("newer.trail")
        assert app.tabs() == ["older.trail", "newer.trail"]


def test_the_list_marks_sorts_searches_and_deletes_by_keyboard(machine, display, recorded):
    hostile = os.fsdecode(b"z<i>&\xfe.trail")
    store(machine, {"b.trail": recorded[0], hostile: recorded[1], "cut.trail": recorded[1][:-60],
                    "future.trail": recorded[0][:12] + b"\x63\0\0\0 who knows"})
    by_name = ["b.trail", "cut.trail damaged", "future.trail newer format", r"z<i>&\xfe.trail"]
    with Analyzer(machine, display) as app:
        assert sorted(names(app, 4)) == by_name
        app.click("Name")
        wait_for_names(app, *by_name)
        app.click("b.trail", button=3)
        app.click(node="modelbutton", shows="Sort By")
        app.click(app.find(node="modelbutton", shows="Size").first("Size"))
        sizes = [len(recorded[0]), len(recorded[1]) - 60, 0, len(recorded[1])]
        wait_for_names(app, *(name for _, name in sorted(zip(sizes, by_name))))

        app.key("ctrl+f")
        app.type("nowhere")
        app.find("Nothing matches")
        app.key("ctrl+a")
        app.type("SPLIT b.")
        wait_for_names(app, "b.trail")
        app.key("Return")
        app.find(node="row", selected=True, focused=True)

        app.key("shift+F10")
        app.find("Keep Despite the Quota")
        app.key("k")
        wait_for_names(app, "b.trail kept")
        app.find(node="row", selected=True, focused=True)

        app.key("Delete")
        app.find(title="Confirm", active=True, shows="Delete b.trail from this machine?")
        app.key("Return")
        app.find(title=DIALOG, active=True)
        assert (machine.captures / "b.trail").exists(), "Return is Cancel"
        app.key("Delete")
        app.find(title="Confirm", active=True)
        app.key("alt+d")
        wait_for_names(app)
        assert not (machine.captures / "b.trail").exists()

        app.find(title=DIALOG, active=True)
        app.key("ctrl+f", "Escape")
        listed(app, 3)
        app.key("Return", "End")
        app.find(node="row", selected=True, focused=True, shows=by_name[3])
        app.key("Tab")
        app.find(node="button", shows="Launch…", focused=True)
        app.key("alt+f", "Return")
        app.wait_for_capture(r"z<i>&\xfe.trail")


def test_captures_stay_selected_when_they_change(machine, display, recorded):
    store(machine, {f"{letter}.trail": recorded[0] for letter in "abc"})

    def wait_for_selected(*wanted):
        def selected(screen):
            rows = screen.first(name="captures").all(node="row", selected=True)
            return sorted(row.rows()[0][0] for row in rows)
        app.wait(lambda screen: selected(screen) == list(wanted), f"{wanted} to be selected")

    with Analyzer(machine, display) as app:
        listed(app, 3)
        app.click("b.trail")
        app.key("ctrl+a")
        wait_for_selected("a.trail", "b.trail", "c.trail")
        app.key("shift+F10")
        app.find("Keep Despite the Quota")
        app.key("k")
        wait_for_selected("a.trail kept", "b.trail kept", "c.trail kept")

        app.click("a.trail")
        wait_for_selected("a.trail kept")
        machine.backtrail("delete", "a.trail")
        listed(app, 2)
        store(machine, {"a.trail": recorded[1]})
        listed(app, 3)
        wait_for_selected()


def test_every_recording_is_listed(machine, display, launch):
    with Analyzer(machine, display) as app:
        pids = [launch("--rate", "low", "--no-agent", "sleep", "600").pid for _ in range(70)]
        app.wait(lambda screen: len(screen.all(name="recording")) == len(pids), "70 recordings")


def test_a_long_list_is_sorted_and_searched_by_and_by(machine, display, recorded):
    store(machine, {"0000.trail": recorded[0]})
    for number in range(1, 2500):
        os.link(machine.captures / "0000.trail", machine.captures / f"{number:04}.trail")

    def wait_for_first(name):
        app.wait(lambda screen: screen.first(name="captures").first(node="cell").first(name), name)

    with Analyzer(machine, display) as app:
        app.find(name="captures", shows="split")
        app.click("Name")
        wait_for_first("0000.trail")
        app.click(app.find("Name").point(3))  # elsewhere, or it would be a double click
        wait_for_first("2499.trail")
        app.key("ctrl+f")
        app.type("0007.")
        app.key("Return")
        app.find(node="row", selected=True, focused=True, shows="0007.trail")
        wait_for_names(app, "0007.trail")
        app.key("ctrl+f", "x")
        app.find("Nothing matches")


def test_a_hotkey_capture_is_listed_and_opens_by_itself(machine, display, build_folder, recorded):
    game = shutil.copy(build_folder / "docs/examples/backtrail-demo", machine.home / "game")
    store(machine, {f"{number}.trail": recorded[0] for number in range(40)})
    games_screen = Display()

    def press():
        """Returns the capture's name. A press just after another is ignored."""
        count = len(machine.json("list"))
        wait_for(lambda: games_screen.xdotool("key", "ctrl+shift+t")
                 or len(machine.json("list")) > count, "a capture")
        return machine.json("list")[count]["name"]

    try:
        with Analyzer(machine, display) as app:
            app.find(name="captures", shows="split")
            run = machine.spawn("backtrail", "run", "--", game, env=games_screen.env)
            wait_for(lambda: "Ctrl+Shift+T" in run.output(), "the hotkey to be announced")
            app.find(name="recording", shows="game")
            machine.wait_until_held(0.2)
            scripted = machine.backtrail("trigger").stdout.strip()
            app.find("rpc")  # in sight, and not scrolled away above the others
            row = app.screen().first(name="captures").table()[0]
            assert (row["Name"], row["Program"], row["Trigger"]) == (scripted, "game", "rpc")
            assert quantity(row["Worst Frame"]) == pytest.approx(
                machine.json("list")[-1]["worst_frame_ns"], rel=0.01)
            app.find_text(f"Saved {scripted}")

            games_screen.xdotool("key", "ctrl+shift+t")
            first = wait_for(app.tabs, "a tab")[0]
            app.wait_for_capture(first)
            assert machine.json("list")[-1]["name"] == first != scripted

            app.click("Top-Down")
            app.find(name="call-tree")
            second = press()
            wait_for(lambda: len(app.tabs()) > 1, "a tab behind")
            app.wait_for_capture(first)
            app.click("Open It")
            wait_for(lambda: not app.screen().first(title=f"{first} – Backtrail"), "another tab")
            assert app.tabs().count(second) == 1
    finally:
        games_screen.close()


def test_launch_with_options_capture_and_stop(machine, display, workload):
    with Analyzer(machine, display) as app:
        app.click("Launch…")
        app.find(title="Launch a Program", active=True)
        app.fill("command", "no-such-program")
        app.key("Return")
        assert "no-such-program" in app.find(name="notice").texts()[0]
        app.fill("command", f"sh -c '{workload('appetite.c')}; exec {workload('split.c')}'")
        app.fill("window", "soon")
        app.key("Return")
        app.find_text("Window: ")
        app.fill("window", "5s")
        app.click("Low (100 Hz)")
        app.click("page-faults")
        app.click("Launch")

        figures = app.find(re.compile(r"pid \d+ · ")).text
        [recording] = machine.wait_until_held(0.3)
        try:
            pid, rate = re.match(r"pid (\d+) · \w+ at (\d+) Hz", figures).groups()
            assert int(pid) == recording["pid"] and 90 <= int(rate) <= 110
            app.click("Capture")
            [row] = listed(app, 1)
            assert row["Trigger"] == "button"
            metrics = Trail(machine.captures / row["Name"]).metrics.values()
            assert "page-faults" in [metric.name for metric in metrics]

            # The monitor listens on this display too, and the two must make one capture.
            app.click("Cancel")
            app.find(title="Backtrail", active=True)
            app.key("ctrl+shift+t")
            app.find(type="BtCaptureView")
            app.key("ctrl+o")
            app.click("Stop")
            app.find_text("Nothing is being recorded")
            assert [capture["trigger"] for capture in machine.json("list")] == ["button", "hotkey"]
        finally:
            os.kill(recording["pid"], signal.SIGKILL)
        assert f"pid {pid}" in app.find_text("SIGKILL")

        app.click("Launch…")
        app.find(name="window", shows="5s")
        app.find(node="checkbutton", shows="Low (100 Hz)", checked=True)


@pytest.fixture
def two_machines(make_machine, network):
    target = make_machine(namespace=network.target.namespace)
    return target, make_machine(namespace=network.analyzer.namespace, uid=target.uid - 1)


def test_type_an_address_pair_connect_and_open(two_machines, network, display, recorded, workload):
    target, analyzer = two_machines
    address = network.target.address
    store(target, {"far.trail": recorded[1]})
    with Analyzer(analyzer, display) as app:
        app.find("Connected")
        app.click(name="target")
        app.type(address)
        app.click("Connect")
        assert "--listen" in app.find_text("connection refused")

        monitor = target.start_monitor("--listen")
        code = target.backtrail("invite").stdout.strip()
        app.click("Connect")
        app.find(name="pairing-code", focused=True)
        app.type(("B" if code[0] == "A" else "A") + code[1:])
        app.key("Return")
        assert "code" in app.find(name="notice").texts()[0]
        assert not app.screen().first(name="captures").rows()
        app.fill("pairing-code", code)
        app.click("Pair")
        app.find("Connected as a viewer")
        app.click("Connect")
        app.find("Connected as a viewer")

        app.click("far.trail")
        app.find(node="row", selected=True)
        assert app.find("Delete…").disabled and app.find("Launch…").disabled
        app.click("Open")
        app.wait_for_capture("far.trail")
        app.find("sixty")
        assert (analyzer.captures / "far.trail").read_bytes() == recorded[1]

        # The target has no keyboard: only the window can make this capture. The chord is held.
        run = target.spawn("backtrail", "run", "--", workload("split.c"))
        target.wait_until_held(0.2)
        display.xdotool("keydown", "ctrl+shift+t")
        app.find(title=re.compile("^split-"))  # though the user has just worked in another tab
        target.wait_until_held(1.5)
        display.xdotool("keyup", "ctrl+shift+t")
        [made] = [capture for capture in target.json("list") if capture["trigger"] == "hotkey"]
        app.wait_for_capture(made["name"])
        stop(run)

    stop(monitor)
    with Analyzer(analyzer, display) as app:
        app.find_text(f"reach {address}")
        app.click(name="known-targets")
        app.find(node="row", shows=address)
        app.click(node="row", shows="<This Machine>")
        assert {row["Name"]: row["Origin"] for row in listed(app, 2)} == {
            "far.trail": address, made["name"]: address}
        app.click("far.trail", times=2)
        app.wait_for_capture("far.trail")

        shutil.rmtree(target.home / ".config")
        target.start_monitor("--listen")
        app.key("ctrl+o")
        app.click(name="known-targets")
        app.click(node="row", shows=address)
        assert "key" in app.find_text("backtrail revoke")
        assert not app.screen().first(name="pairing-code"), "a changed key is a hard stop"


def test_a_slow_copy_a_dead_target_and_a_lost_connection(two_machines, network, display, recorded):
    target, analyzer = two_machines
    address = network.target.address
    big = recorded[1] + os.urandom(4 << 20)
    store(target, {"big.trail": big})
    monitor = target.start_monitor("--listen")
    analyzer.backtrail("pair", address, target.backtrail("invite").stdout.strip())

    with Analyzer(analyzer, display, "--target", address) as app:
        listed(app, 1)
        network.target.run("tc", "qdisc", "add", "dev", "cable", "root", "tbf", "rate", "2mbit",
                           "burst", "16kb", "latency", "100ms")
        app.click("big.trail", times=2)
        app.find_text("Copying big.trail")
        app.wait(lambda screen: 0 < screen.first(type="GtkProgressBar").percent < 100, "progress")
        app.click("Cancel")
        app.wait_until_gone(type="GtkProgressBar")
        assert not list(analyzer.captures.glob("*.trail")) and not app.tabs()
        network.target.run("tc", "qdisc", "delete", "dev", "cable", "root")
        app.click("Open")
        app.wait_for_capture("big.trail")
        assert (analyzer.captures / "big.trail").read_bytes() == big

        stop(monitor)
        app.find_text(f"Lost the connection to {address}")
        assert app.tabs() == ["big.trail"]
        store(target, {"meanwhile.trail": recorded[0]})
        monitor = target.start_monitor("--listen")
        app.find_text(f"Connected to {address} again")
        app.key("ctrl+o")
        app.find("meanwhile.trail")

        # It accepts connections, and answers nothing.
        freeze(monitor)
        try:
            app.click("Connect")
            app.find(name="connection", text="Connecting…")
            app.click(name="known-targets")
            app.click(node="row", shows="<This Machine>")
            assert listed(app, 1)[0]["Origin"] == address
        finally:
            monitor.send_signal(signal.SIGCONT)
