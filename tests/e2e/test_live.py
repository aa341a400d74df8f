"""Watching a recording as it happens, from the command line and in the window."""

import itertools
import json
import os
import re
import signal
from pathlib import Path

from harness.link import invite, pair, process_state
from harness.machine import stop, wait_for
from harness.views import wait_for_selection
from harness.window import Analyzer

HITCH_NS = 500e6  # the least that stutter.c takes for one


def start_game(machine, workload, *options):
    """Returns the pid, once the game has drawn enough frames for a long one to stand out."""
    machine.spawn("backtrail", "run", *options, "--", workload("stutter.c"))
    return machine.wait_until_held(0.5)[0]["pid"]


def drawn(screen):
    return screen.first(name="live-chart").drawn


def long_spikes(screen):
    """The labels over the planted hitches, from the left. Those of the scale are not among them."""
    chart = screen.first(name="live-chart")
    return [label for label in chart.drawn if label.x > chart.x + 60
            and re.fullmatch(r"[5-9]\d\d ms|[\d.]+ s", label.text)]


def wait_for_drawn(app, text):
    app.wait(lambda screen: any(label.text == text for label in drawn(screen)), text)


def wait_until_held_by_pointer(app):
    """The chart goes on 2 s after the pointer has stopped, so it keeps moving."""
    chart, places = app.find(name="live-chart"), itertools.cycle((0.4, 0.5))

    def is_held():
        app.hover(chart.point(next(places)))
        return any(label.text == "held" for label in drawn(app.screen()))
    wait_for(is_held, "the chart to stand still")


def connections(process):
    """How many TCP connections are open in its network namespace."""
    rows = Path(f"/proc/{process.pid}/net/tcp").read_text().splitlines()[1:]
    return sum(row.split()[3] == "01" for row in rows)


def figure(app, name, pattern):
    return app.find(name=name, shows=re.compile(pattern))


def test_watch_prints_frames_load_and_hitches_and_outlasts_the_monitor(make_machine, workload):
    target, analyzer = make_machine(), make_machine()
    remote = ("--target", pair(analyzer, target))
    watch = analyzer.spawn("backtrail", "watch", "--json", *remote)
    text = analyzer.spawn("backtrail", "watch", *remote)

    def lines():
        return [json.loads(line) for line in re.findall(r"^(\{.*)\n", watch.output(), re.M)]

    wait_for(lambda: all("nothing is being recorded" in w.output() for w in (watch, text)), "both")
    pid = start_game(target, workload)
    wait_for(lambda: sum(line["frames"] or 0 for line in lines()) > 40, "frames")
    os.kill(pid, signal.SIGUSR1)
    for key in ("frame_worst_ns", "hitch_worst_ns"):
        wait_for(lambda: any((line[key] or 0) >= HITCH_NS for line in lines()), key)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: lines()[-1]["ended"], "the last line")
    assert {(line["pid"], line["program"]) for line in lines()} == {(pid, "stutter")}
    assert all(bool(line["hitches"]) == bool(line["hitch_worst_ns"]) for line in lines())
    assert all(10e6 <= line["frame_median_ns"] <= line["frame_worst_ns"]
               for line in lines() if (line["frames"] or 0) > 2)
    assert all(line["busy_stretches"] is None for line in lines())
    assert sum((line["cpu"] or 0) / 100 * line["duration_ns"] for line in lines()) > 0.8 * HITCH_NS
    wait_for(lambda: re.search(rf"stutter \(pid {pid}\) +\d+ fps  median +[\d.]+ ms  worst .* "
                               r"CPU +\d+%  \d+ hitch", text.output()), "a readable line")

    target.backtrail("shutdown")
    wait_for(lambda: "trying again" in watch.output(), "the loss")
    target.start_monitor("--listen", remote[1])
    wait_for(lambda: "what happened meanwhile was missed" in watch.output(), "the return")


def test_a_viewer_clicks_a_spike_and_watches_through_a_cut_link(make_machine, network, display,
                                                                workload):
    target = make_machine(namespace=network.target.namespace)
    analyzer = make_machine(namespace=network.analyzer.namespace, uid=target.uid - 1)
    address = network.target.address
    target.backtrail("listen")
    analyzer.backtrail("pair", address, invite(target))
    with Analyzer(analyzer, display, "--target", address) as app:
        app.find("Connected as a viewer")
        pid = start_game(target, workload, "--window", "5min")
        app.click("Watch Live")
        figure(app, "live-rate", r"[1-9]\d* fps")
        figure(app, "live-load", r"\d+%")
        assert app.find("Attach…").disabled and not app.screen().first("End Program")
        app.pick("live-span", "1 Minute")
        assert connections(app.process) == 2

        os.kill(pid, signal.SIGUSR1)
        app.wait(long_spikes, "the spike")
        wait_until_held_by_pointer(app)
        app.click("Pause")
        wait_for_drawn(app, "paused")
        spike = long_spikes(app.screen())[-1]
        below = (spike.point()[0], spike.y + 60)
        app.hover(below)
        app.find(name="live-card", text=re.compile(f"^Hitch of {spike.text}\n.*\nA click saves"))
        app.click(below)
        app.find(type="BtCaptureView")
        [saved] = target.json("list")
        assert saved["trigger"] == "live" and app.tabs() == ["Live", saved["name"]]
        assert (analyzer.captures / saved["name"]).exists()
        wait_for_selection(app, spike.text)
        app.find("rebuild_navmesh")
        wait_for(lambda: connections(app.process) == 1, "the hidden tab to stop watching")

        # A stutter while the cable is out is there afterwards, and Enter opens it.
        app.click(name="capture-tab", shows="Live")
        app.click("Pause")
        wait_for_drawn(app, "now")
        network.target.run("ip", "link", "set", "cable", "down")
        app.find(name="live-where", text=re.compile("connection lost"))
        wait_for_drawn(app, "No data")
        figure(app, "live-rate", "–")
        os.kill(pid, signal.SIGUSR1)
        target.wait_until_held(target.wait_until_held(0)[0]["held_ns"] / 1e9 + 1)
        network.target.run("ip", "link", "set", "cable", "up")
        app.find(name="live-where", text=f"on {address}")
        figure(app, "live-rate", r"[1-9]\d* fps")
        app.wait_until_gone("Without data")
        app.wait(lambda screen: [label.text for label in long_spikes(screen)]
                 not in ([], [spike.text]), "the spike that was missed")
        app.key("Left")
        app.find(name="live-card", text=re.compile("^Hitch of .*\n.*\nEnter saves"))
        app.key("Return")
        app.find(type="BtCaptureView")
        assert [row["trigger"] for row in analyzer.json("list")] == ["live", "live"]


def test_a_launched_program_is_watched_restarted_and_ended(machine, display, launch, workload):
    first = launch("--window", "1s", "--", workload("stutter.c"), "stubborn").pid
    with Analyzer(machine, display) as app:
        app.click("Watch Live")
        figure(app, "live-rate", r"[1-9]\d* fps")
        wait_for_drawn(app, "Too old to save")
        app.click(app.find(name="live-chart").point(0.1))
        app.find_text("cannot be saved: it is older than what the recording holds")
        assert machine.json("list") == []

        # The ring holds too little to fill in all the time that the window was out of sight.
        display.xdotool("getactivewindow", "windowminimize", "--sync")
        app.wait(lambda screen: not screen.first(title=re.compile("^Live"), active=True),
                 "it to hide")
        rows = machine.run("sh", "-c", "backtrail watch --json | head -n 3").stdout.splitlines()
        assert [json.loads(row)["pid"] for row in rows] == [first] * 3
        display.xdotool("search", "--name", "^Live", "windowactivate")
        app.wait(lambda screen: screen.first("Without data")
                 and screen.first(re.compile(r"^[1-9]\d* fps")), "a gap, and frames after it")

        app.click("End Program")
        app.click("Kill Program")
        app.find(name="live-where", text=re.compile("SIGKILL"))
        assert not process_state(first)
        assert app.find("End Program").disabled
        app.find_text("The recording is over")
        app.click("Restart")
        second = machine.wait_until_held(0)[0]["pid"]
        try:
            app.find(name="live-recording", shows=f"stutter (pid {second})")
            wait_for_drawn(app, "now")
        finally:
            machine.backtrail("end", "--force", second)
        wait_for(lambda: not process_state(second), "the end")

        sleeper = machine.spawn("sleep", "86401")
        app.click("Attach…")
        app.find(name="process-search", focused=True)
        app.type("SLEEP 86401")
        app.wait(lambda screen: [row["PID"] for row in screen.first(name="processes").table()]
                 == [str(sleeper.pid)], "the search")
        app.key("Return")
        app.find(name="live-recording", shows=f"sleep (pid {sleeper.pid})")
        assert {row["pid"]: row["recorded"] for row in machine.json("processes")}[sleeper.pid]
        app.key("Return")
        app.find(type="BtCaptureView")
        stop(sleeper)


def test_a_note_is_listed_searched_edited_and_fetched(make_machine, display):
    target, analyzer = make_machine(), make_machine()
    remote = ("--target", pair(analyzer, target, "--allow-control"))
    target.run("mkdir", "-p", target.captures)
    target.record("true", name=target.captures / "a.trail")
    target.run("cp", target.captures / "a.trail", target.captures / "b.trail")
    wait_for(lambda: len(target.json("list")) == 2, "the captures")
    note = "the <door> & löst frames"
    analyzer.backtrail("note", *remote, "a.trail", note + " \r\n")
    assert "one line" in analyzer.backtrail("note", *remote, "a.trail", "a\nb", status=2).stderr
    assert "c.trail" in analyzer.backtrail("note", *remote, "c.trail", "x", status=1).stderr
    assert {row["name"]: row["note"] for row in analyzer.json("list", *remote)} == {
        "a.trail": note, "b.trail": None}
    analyzer.backtrail("keep", *remote, "a.trail")
    heading, *rows = analyzer.backtrail("list", *remote).stdout.splitlines()
    assert f'kept, "{note}"' in [row[heading.index("Note"):] for row in rows]

    with Analyzer(analyzer, display, *remote) as app:
        app.find(name="captures", shows="b.trail")
        app.key("ctrl+f")
        app.type("<DOOR>")
        app.key("Return")
        app.find(node="row", selected=True, focused=True, shows=note)
        assert not app.screen().first("b.trail")
        app.key("F2")
        app.find(name="note", focused=True, shows=note)
        app.type("<door>, fixed")
        app.key("Return")
        app.find(name="captures", shows="<door>, fixed")
    to_file = analyzer.backtrail("fetch", *remote, "a.trail", "-o", ".")
    assert "note: <door>, fixed" in to_file.stderr
    analyzer.backtrail("fetch", *remote, "a.trail", "b.trail")
    for name in ("a.trail", "b.trail"):
        analyzer.backtrail("note", *remote, name, "later")
    analyzer.backtrail("fetch", *remote, "a.trail", "b.trail")
    wait_for(lambda: {row["name"]: row["note"] for row in analyzer.json("list")}
             == {"a.trail": "<door>, fixed", "b.trail": "later"}, "the notes")
