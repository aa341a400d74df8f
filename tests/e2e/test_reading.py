"""The command line's own behaviour, and `info`, `report` and `diff` on small files."""

import json
import os
import pty
import re
import unicodedata

import pytest

from harness.measuring import measures, tolerance

STACKS = """\
main;update;physics 600
main;update;ai;path;path 250
main;draw 100
main;draw;path 50
"""


@pytest.fixture
def write(machine):
    def write_file(name, text):
        (machine.home / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name
    return write_file


@pytest.fixture
def profile(write):
    return write("game.folded", STACKS)


@pytest.fixture
def trace(write):
    """20 decodes of 1 ms, 10 ms apart, but the 8th takes 9 ms, and 8 of those in `refill`."""
    def zone(name, start, length, tid=1):
        return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": start, "dur": length}
    events = [zone("decode", 10000 * i, 9000 if i == 7 else 1000) for i in range(20)]
    events += [zone("refill", 70500, 8000), zone("mix", 0, 5000, tid=2)]
    return write("codec.json", json.dumps(events))


def on_terminal(machine, *arguments, env=None):
    controller, terminal = pty.openpty()
    machine.backtrail(*arguments, stdout=terminal, env={"TERM": "xterm", **(env or {})})
    os.set_blocking(controller, False)
    output = os.read(controller, 1 << 16).decode()
    os.close(terminal)
    os.close(controller)
    return output


def test_every_command_has_help_with_an_example_that_uses_its_own_options(machine):
    overview = machine.backtrail("--help").stdout
    commands = set(re.findall(r"^  ([a-z]+)  +\S", overview, re.MULTILINE))
    assert commands >= {"run", "record", "info", "report", "hitches", "diff", "export", "doctor"}
    used = set()
    for command in commands:
        text = machine.backtrail(command, "--help").stdout
        assert text == machine.backtrail("help", command).stdout
        explanation, examples = re.split(r"\nExamples?\n", text)
        assert f"backtrail {command}" in examples
        assert max(map(len, explanation.splitlines())) <= 80
        for line in re.findall(rf"(?m)backtrail {command}\b(.*?)(?: -- | \| |$)", examples):
            for option in re.findall(r" (--[a-z-]+)", line):
                assert option in explanation, (command, option)
                used.add(option)
    assert len(used) > 10
    assert re.fullmatch(r"backtrail \d+\.\d+\.\d+\n", machine.backtrail("--version").stdout)


@pytest.mark.parametrize("arguments, status, words", [
    ("", 2, "Usage"),
    ("repotr x", 2, "did you mean 'report'?"),
    ("game.folded", 2, "backtrail report game.folded"),
    ("report", 2, "needs FILE"),
    ("report game.folded extra", 2, "did not expect 'extra'"),
    ("report game.folded --jsno", 2, "did you mean '--json'?"),
    ("report game.folded --json=1", 2, "takes no value"),
    ("report game.folded --limit", 2, "needs a value"),
    ("report game.folded --limit -3", 2, "not a whole number"),
    ("report game.folded --by colour", 2, "function, file, line, binary"),
    ("report game.folded --tree --lines", 2, "do not go together"),
    ("report game.folded --from 3", 2, "not a duration"),
    ("report game.folded --from 2s --to 1s", 2, "--to must be later"),
    ("diff game.folded game.folded --fail-above nan", 2, "not a percentage"),
    ("report missing", 1, "missing"),
    ("report game.folded --from 1s", 1, "time axis"),
    ("report game.folded --metric cycles", 1, "no metric 'cycles'; it has samples"),
    ("report game.folded --thread render", 1, "no thread 'render'"),
    ("report game.folded --callers phsyics", 1, "did you mean 'physics'?"),
    ("diff game.folded game.folded --per frame", 1, "has no frames"),
])
def test_a_mistake_gets_its_status_and_a_message(machine, profile, arguments, status, words):
    result = machine.backtrail(*arguments.split(), status=status)
    assert words in result.stderr
    assert result.stdout == ""


def test_output_that_cannot_be_written_is_a_failure(machine, profile):
    with open("/dev/full", "w") as full:
        result = machine.backtrail("report", profile, stdout=full, status=1)
    assert "cannot write to standard output: no space left" in result.stderr


def test_report_and_info_give_the_promised_json(machine, profile):
    report = machine.json("report", profile)
    assert (report["metric"], report["unit"], report["total"]) == ("samples", "count", 1000)
    assert [(f["function"], f["self"], f["total"], f["samples"], f["calls"])
            for f in report["functions"]] == [
        ("physics", 600, 600, 600, None), ("path", 300, 300, 300, None),
        ("draw", 100, 150, 100, None), ("main", 0, 1000, 0, None), ("update", 0, 850, 0, None),
        ("ai", 0, 250, 0, None)]
    assert set(report["functions"][0]) >= {"binary", "location"}
    assert len(machine.json("report", profile, "--limit=2")["functions"]) == 2
    assert list(machine.functions(profile, "--filter", "PH")[0]) == ["physics"]

    info = machine.json("info", profile)
    assert (info["samples"], info["metrics"], info["warnings"]) == (1000, ["samples"], [])
    assert set(info) >= {"duration_ns", "lost_samples", "context_switches", "zones", "lost_zones",
                         "frames", "sampler"}
    assert [info[key] for key in ("pid", "host", "trigger", "ending")] == [None] * 4


def test_a_listed_name_opens_like_a_path_but_a_file_here_comes_first(machine, profile, write):
    assert "no such file" in machine.backtrail("report", "none.trail", status=1).stderr
    assert not machine.captures.exists()
    name = os.path.basename(machine.backtrail("import", profile).stdout.strip())
    assert [(row["name"], row["trigger"]) for row in machine.json("list")] == [(name, None)]
    assert machine.json("report", name)["total"] == 1000
    assert sum(count for _, count in machine.stacks(name)) == 1000
    machine.backtrail("report", f"./{name}", status=1)
    assert machine.json("report", write(name, "other 7\n"))["total"] == 7


def test_trees_and_callers(machine, profile):
    assert machine.backtrail("report", profile, "--tree").stdout.splitlines()[3:] == [
        "1,000  100.0              main",
        "  850   85.0              ├ update",
        "  600   60.0   600  60.0  │ ├ physics",
        "  250   25.0              │ └ ai",
        "  250   25.0              │   ↳ path",
        "  250   25.0   250  25.0  │   ↳ path",
        "  150   15.0   100  10.0  └ draw",
        "   50    5.0    50   5.0    ↳ path"]
    tree = machine.json("report", profile, "--bottom-up", "--min-percent", "26")["tree"]
    assert [(node["depth"], node["function"], node["total"]) for node in tree] == [
        (0, "physics", 600), (1, "update", 600), (2, "main", 600), (0, "path", 300)]
    calls = machine.json("report", profile, "--callers", "path")
    assert {edge["function"]: edge["total"] for edge in calls["callers"]} == {
        "ai": 250, "path": 250, "draw": 50}


def test_zones_by_range_and_thread(machine, trace):
    decode = machine.functions(trace)[0]["decode"]
    assert [decode[key] for key in ("calls", "total", "self", "median_ns", "max_ns")] == [
        20, 28_000_000, 20_000_000, 1_000_000, 9_000_000]
    functions, total = machine.functions(trace, "--from", "70ms", "--to", "72.5ms")
    assert (total, functions["refill"]["self"]) == (2_500_000, 2_000_000)
    assert list(machine.functions(trace, "--thread", "2")[0]) == ["mix"]
    assert "past the end" in machine.backtrail("report", trace, "--from", "1s", status=1).stderr

    [hitch] = machine.json("hitches", trace, "--zone", "decode")
    assert (hitch["start_ns"], hitch["duration_ns"]) == (70_000_000, 9_000_000)
    assert (hitch["cause"], hitch["function"]) == ("unknown", None)
    assert "within zone refill" in hitch["sentence"]
    assert "did you mean 'decode'?" in machine.backtrail("hitches", trace, "--zone", "decoed",
                                                         status=1).stderr
    for command in (["hitches", "--zone", "decode"], ["info"]):
        assert "does nothing here" in machine.backtrail(*command, trace, "--metric=zones").stderr
    result = machine.backtrail("hitches", trace, "--json")
    assert json.loads(result.stdout) == [] and "no frames" in result.stderr


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


@pytest.mark.parametrize("columns", [60, 80, 121])
def test_tables_fit_the_terminal_and_a_pipe_loses_nothing(machine, write, columns):
    long_names = ["描画" * 60, "x" + "描画" * 60, "ns::" * 70 + "run"]
    name = write("long.folded", "".join(f"main;{name} 5\n" for name in long_names))
    for view in ([], ["--tree"], ["--callers", "main"]):
        lines = machine.backtrail("report", name, *view, env={"COLUMNS": str(columns)}).stdout
        assert columns - 1 <= max(map(width_of, lines.splitlines())) <= columns
        assert all(name_ in machine.backtrail("report", name, *view).stdout for name_ in long_names)


def test_a_long_name_loses_its_template_arguments_before_its_end(machine, write):
    name = write("cpp.folded", f"main;std::map<{'a<int>, ' * 20}b>::operator[] 5\n")
    text = machine.backtrail("report", name, env={"COLUMNS": "80"}).stdout
    assert "std::map<…>::operator[]" in text


def test_names_cannot_steer_a_terminal(machine, write):
    name = write("odd.folded", b'main;a\x1b[2J\x07"b\\%s\xe2\x80\xae 5\n')
    for arguments in (["report", name], ["report", name, "--tree"], ["diff", name, name]):
        assert 'a\\x1b[2J\\x07"b\\%s\\xe2\\x80\\xae' in machine.backtrail(*arguments).stdout
    assert 'a\x1b[2J\x07"b\\%s\u202e' in machine.functions(name)[0]
    assert "\x1b" not in machine.backtrail("report", name, "--callers", "\x1b", status=1).stderr


def test_a_terminal_gets_a_screenful_and_colour_unless_told_not_to(machine, write):
    name = write("many.folded", "".join(f"f{i} {i}\n" for i in range(1, 41)))
    assert "\x1b[1m" in on_terminal(machine, "report", name)
    plain = on_terminal(machine, "report", name, env={"NO_COLOR": "1"})
    assert "\x1b" not in plain and "and 10 more" in plain
    piped = machine.backtrail("report", name).stdout
    assert "\x1b" not in piped and "f1\n" in piped


def test_diff_orders_by_change_and_gates_on_more_than_noise(machine, profile, write):
    slower = write("slower.folded", STACKS.replace("600", "1200").replace("100", "90"))
    changes = machine.json("diff", profile, slower)["functions"]
    assert [(c["function"], c["before"], c["after"]) for c in changes[:2]] == [
        ("physics", 600, 1200), ("draw", 100, 90)]
    result = machine.backtrail("diff", profile, slower, "--fail-above", "10%", status=1)
    assert "physics (+100.0%)" in result.stderr and "+100.0%" in result.stdout
    machine.backtrail("diff", profile, slower, "--fail-above", "150")
    doubled = write("doubled.folded", STACKS * 2)
    machine.backtrail("diff", profile, doubled, "--fail-above", "10", status=1)
    machine.backtrail("diff", profile, doubled, "--fail-above", "10", "--per", "share")
    machine.backtrail("diff", slower, profile, "--fail-above", "10")
    noisy = write("noisy.folded", STACKS.replace("100", "125"))
    result = machine.backtrail("diff", profile, noisy, "--fail-above", "10")
    assert "+25.0%?" in result.stdout and result.stderr == ""


def test_diff_measures_the_noise_of_folders_and_writes_markdown(machine, write):
    for side, weights in ("old", [1000, 1010, 990]), ("new", [1100, 1090, 1110]), ("none", []):
        machine.run("mkdir", side)
        for run, weight in enumerate(weights):
            write(f"{side}/{run}.folded", f"main {weight}\nmain;@all `a|b` <img> 10\n")
    diff = machine.json("diff", "old", "new")
    assert [diff[key] for key in ("before", "after", "runs_before")] == [1010, 1110, 3]
    assert diff["noise"] == pytest.approx(2.999 * 10 * (2 / 3) ** 0.5)
    text = machine.backtrail("diff", "old", "new", "--fail-above=5", "--markdown", status=1).stdout
    assert text.startswith("**Failed.** Grew by more than 5%: the total (+9.9%)")
    assert "| `@all \\x60a\\x7cb\\x60 <img>` | 10 | 10 |" in text
    assert "has no runs" in machine.backtrail("diff", "old", "none", status=1).stderr


def test_diff_gates_a_percentile_of_a_zone(machine, write):
    for name, slowest in ("old", 10), ("new", 30):
        write(name, json.dumps([{"ph": "X", "name": "step", "ts": 50 * i,
                                 "dur": slowest if i % 10 == 0 else 10} for i in range(1000)]))
    gate = "diff", "old", "new", "--fail-above=50", "--zone=step"
    assert "percentile 95 of step (+200.0%)" in machine.backtrail(*gate, status=1).stderr
    assert machine.json(*gate, "--percentile=50")["percentiles"][0]["after_ns"] == 10000


def test_diff_does_not_deny_a_change_that_has_too_few_samples(machine, write):
    slow, quick = write("slow.folded", "main 100\n"), write("quick.folded", "main 59\n")
    text = machine.backtrail("diff", slow, quick).stdout
    assert "(-41.0%, too few samples to be sure)" in text and "-41.0%?" in text
    assert "passes only" in machine.backtrail("diff", quick, slow, "--fail-above", "10").stderr
    assert "few" not in machine.backtrail("diff", slow, slow).stdout


def test_diff_keeps_the_chosen_event_when_the_files_spell_it_differently(machine, write):
    def sampled(name, cycles):
        return write(name, json.dumps({"samples": [{"name": "faults", "ts": 1, "weight": 3},
                                                   {"name": cycles, "ts": 2, "weight": 500}]}))
    diff = machine.json("diff", sampled("a", "cycles:u"), sampled("b", "cycles:P"),
                        "--metric", "cycles")
    assert (diff["metric"], diff["before"], diff["after"]) == ("cycles:P", 500, 500)


def test_diff_says_when_it_compares_different_metrics(machine, profile, trace):
    assert "compares 'samples' with 'zones'" in machine.backtrail("diff", profile, trace).stderr
    assert machine.backtrail("diff", trace, trace).stderr == ""


def test_diff_compares_two_ranges_of_one_file_per_call(machine, trace):
    changes = machine.json("diff", trace, trace, "--per", "call", "--thread", "1", "--from", "0",
                           "--to", "50ms", "--from", "70ms", "--to", "80ms")["functions"]
    assert [(c["function"], c["total_before"], c["total_after"]) for c in changes] == [
        ("refill", 0, 8_000_000), ("decode", 1_000_000, 9_000_000)]


@measures
def test_the_gate_passes_two_recordings_of_the_same_work_and_fails_more_work(machine, workload):
    first, second, longer = (machine.record(workload("split.c"), length, name=f"{number}.trail")
                             for number, length in enumerate([300, 300, 600]))
    same, more, by_share = (machine.backtrail("diff", first, *rest, "--fail-above=5", status=None)
                            for rest in ([second], [longer], [longer, "--per", "share"]))
    with tolerance():
        assert [same.returncode, more.returncode, by_share.returncode] == [0, 1, 0], (
            same.stderr, by_share.stderr)
    assert "sixty" in more.stderr
