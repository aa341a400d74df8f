"""Completions, manual pages and desktop files, as installed, through the programs that use them."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from harness.machine import PROJECT, wait_for


def listed_commands(machine):
    overview = machine.backtrail("--help").stdout.split("\nExample")[0]
    return re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)


def listed_options(help_text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", help_text, re.MULTILINE))


def manual(machine, page):
    result = machine.run("man", "--warnings", "-M", machine.prefix / "share/man", page,
                         env={"MANWIDTH": "200"})
    assert result.stderr == ""
    return result.stdout


def test_every_command_and_option_completes_and_is_in_the_manual(machine):
    commands, page = listed_commands(machine), manual(machine, "backtrail")
    assert len(commands) > 20

    def candidates(*words):
        lines = machine.backtrail("complete", "--", *words).stdout.splitlines()
        return [line.split("\t")[0] for line in lines[1:]]

    assert candidates("") == commands
    for command in commands:
        options = listed_options(machine.backtrail(command, "--help").stdout)
        assert set(candidates(command, "--")) == options != set()
        section = re.search(rf"^   backtrail {command}\b.*?(?=^ {{0,3}}\S)", page, re.M | re.S)[0]
        assert all(option in section for option in options - {"--help"})


@pytest.mark.parametrize("program", ["backtrail-monitor", "backtrail-analyzer"])
def test_the_other_manual_pages_have_every_option(machine, program):
    options = listed_options(machine.run(program, "--help").stdout)
    assert listed_options(manual(machine, program)) == options - {"--help-all"} != set()


SHELLS = {
    "bash": (["bash", "--norc"], "source /usr/share/bash-completion/bash_completion; "
                                 "source {}/share/bash-completion/completions/backtrail"),
    "zsh": (["zsh", "-f"], "fpath+=({}/share/zsh/site-functions); autoload compinit; compinit -u"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(machine, shell):
    machine.backtrail("list")
    (machine.captures / "my game.trail").touch()
    (machine.home / "some-file.trail").touch()
    command, setup = SHELLS[shell]
    terminal, theirs = pty.openpty()
    machine.spawn("setsid", "--ctty", "--wait", *command, stdin=theirs, stdout=theirs,
                  stderr=theirs, env={"TERM": "dumb"})
    os.close(theirs)
    screen = bytearray()

    def shows(text):
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        return text.encode() in screen

    os.write(terminal, f"{setup.format(machine.prefix)}; bindkey -e; echo $((40+2))\n".encode())
    wait_for(lambda: shows("42"), "the shell")
    for typed, completed in [
            ("hit", "hitches"), ("run --samp\tti", "run,--sampler,timer"),
            ("report some-", "report,some-file.trail"), ("delete my", "delete,my game.trail"),
            ("run --rate low -- sqlite", "run,--rate,low,--,sqlite3")]:
        # Ctrl+A goes to the start, where printf is put in front to show the words as they are.
        os.write(terminal, f"backtrail {typed}\t\x01printf %s, \n".encode())
        wait_for(lambda: shows(f"backtrail,{completed},"), f"{completed} in {screen}", timeout=20)
    os.write(terminal, b"exit\n")
    os.close(terminal)


def test_the_desktop_opens_captures_and_gmon_files_with_the_analyzer(machine, workload):
    share = machine.own(shutil.copytree(machine.prefix / "share", machine.home / "share"))
    subprocess.run(["update-mime-database", share / "mime"], check=True, capture_output=True)
    subprocess.run(["update-desktop-database", share / "applications"], check=True)
    machine.run("desktop-file-validate", share / "applications/org.backtrail.Analyzer.desktop")
    findings = machine.run("appstreamcli", "validate", "--no-net", "--no-color",
                           share / "metainfo/org.backtrail.Analyzer.metainfo.xml", status=None)
    assert "Validation" in findings.stdout and not re.search("^E:", findings.stdout, re.MULTILINE)

    machine.record("true", name="renamed")
    machine.run(workload("split.c", "-pg"), 50)
    env = {"XDG_DATA_DIRS": f"{share}:/usr/share"}
    for name in ("renamed", "gmon.out"):
        details = machine.run("gio", "info", "-a", "standard::content-type", name, env=env).stdout
        answer = machine.run("gio", "mime", details.split()[-1], env=env).stdout
        assert answer.splitlines()[0].endswith("org.backtrail.Analyzer.desktop")


@pytest.mark.parametrize("path, include, is_allowed", [
    ("daemon/a.c", '"common/base/map.h"', True), ("daemon/a.c", '"analyzer/model/tree.h"', False),
    ("analyzer/gui/a.c", "<gtk/gtk.h>", True), ("analyzer/model/a.c", "<glib.h>", False),
    ("common/a.c", '"daemon/store/store.h"', False), ("daemon/agent/a.c", "<uv.h>", False),
    ("daemon/agent/a.c", '"common/base/map.h"', False)])
def test_the_include_rules_are_held(tmp_path, path, include, is_allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {include}\n")
    result = subprocess.run([PROJECT / "tests/check-includes", path], cwd=tmp_path,
                            capture_output=True)
    assert (result.returncode == 0) == is_allowed
