"""Names and sources from a server: only when asked, and never the wrong ones."""

import signal
import subprocess

from harness.debuginfod import ScriptedServer, build_id, free_port, real_server
from harness.machine import PATIENCE, PROJECT, wait_for
from harness.window import Analyzer


def record_stripped(machine, program, **options):
    stripped = machine.home / "stripped"
    subprocess.run(["objcopy", "--strip-all", program, stripped], check=True)
    capture = machine.record(stripped, 100, **options)
    stripped.unlink()
    return capture


def test_a_stripped_capture_is_named_by_the_real_server(network, make_machine, workload, tmp_path):
    machine = make_machine(namespace=network.analyzer.namespace)
    # As distributions do, dwz moves what two debug files share into a third.
    served = tmp_path / "served"
    served.mkdir()
    programs = [workload("inlined.cpp"), workload("inlined.cpp", "-O1")]
    files = [served / "one.debug", served / "other.debug"]
    for program, file in zip(programs, files):
        subprocess.run(["objcopy", "--only-keep-debug", program, file], check=True)
    subprocess.run(["dwz", "-m", served / "shared.debug", *files], check=True)
    tmp_path.chmod(0o700)  # so that the shared file, too, must come from the server

    with real_server(network.analyzer, served, [files[0], served / "shared.debug"]) as url:
        env = {"DEBUGINFOD_URLS": url}
        capture = record_stripped(machine, programs[0], env=env)
        report = machine.backtrail("report", capture, env=env)
        assert "stripped+0x" in report.stdout and "refine" not in report.stdout
        assert f"code in stripped; for its names, run `backtrail symbolize {capture} " \
               "--debuginfod -o named.trail`" in report.stderr
        result = machine.backtrail("symbolize", capture, "--debuginfod", "-o", "named.trail",
                                   env=env)
        assert result.stderr == f"backtrail: named {machine.home}/stripped\n"

        other = record_stripped(machine, workload("split.c"), name="other.trail")
        refusal = machine.backtrail("symbolize", other, "--debuginfod", "-o", "no.trail", env=env,
                                    status=1).stderr
        assert "has no debug file" in refusal and build_id(workload("split.c")) in refusal

    smooth = machine.functions("named.trail")[0]["(anonymous namespace)::smooth"]
    assert smooth["inlined"] and "inlined.cpp:" in smooth["location"]
    assert machine.backtrail("report", "named.trail").stderr == ""


def test_a_dead_slow_or_wrong_server_is_told_of_and_costs_nothing(machine, workload):
    program = workload("split.c")
    with ScriptedServer() as server:
        capture = record_stripped(machine, program, env=server.env)
        before = capture.read_bytes()
        command = ["backtrail", "symbolize", capture, "--debuginfod", "-o", capture, "--force"]

        def fails(**env):
            return machine.run(*command, env={**server.env, **env}, status=1).stderr

        assert "DEBUGINFOD_URLS" in fails(DEBUGINFOD_URLS="")
        assert "connection refused" in fails(DEBUGINFOD_URLS=f"http://127.0.0.1:{free_port()}")
        assert server.asked == []
        assert "too slow" in fails(DEBUGINFOD_TIMEOUT="1")
        assert set(server.asked) == {f"/buildid/{build_id(program)}/debuginfo"}

        server.asked.clear()
        waiting = machine.spawn(*command, env=server.env)
        wait_for(lambda: server.asked, "the request")
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(PATIENCE) == -signal.SIGINT

        other, bare = workload("split.c", "-O1"), machine.home / "bare"
        subprocess.run(["objcopy", "--strip-all", program, bare], check=True)
        for server.answer, cause in ((other.read_bytes(), f"its build id is {build_id(other)}"),
                                     (bare.read_bytes(), "it is stripped"),
                                     (b"<html>Log in</html>", "it is no ELF file"),
                                     (program.read_bytes()[:5000], "it is cut short")):
            assert f"sent the wrong file: {cause}" in fails()
        assert capture.read_bytes() == before

        # None of that was left in the cache.
        server.answer = program.read_bytes()
        machine.run(*command, env=server.env)
    assert "sixty" in machine.functions(capture)[0]


def test_a_report_of_addresses_names_the_package(machine):
    capture = machine.record("xz", "--stdout", "/usr/bin/bash", stdout=subprocess.DEVNULL)
    assert "liblzma5-dbgsym" in machine.backtrail("report", capture).stderr


def test_the_window_downloads_names_and_sources_and_can_cancel(machine, display, workload):
    program = workload("split.c", f"-fdebug-prefix-map={PROJECT}=/built/elsewhere")
    capture = record_stripped(machine, program)
    server = ScriptedServer(begins=True)
    with server, Analyzer(machine, display, capture, env=server.env) as app:
        app.wait_for_capture("out.trail")
        app.find_text("unnamed code in stripped")
        app.click("Add Names…")
        assert server.asked == []
        app.click("Download")
        wait_for(lambda: server.asked, "the request")
        app.find("Downloading")
        app.click("Cancel")
        app.wait_until_gone("Downloading")
        assert not (machine.home / "out-named.trail").exists()

        server.answer = program.read_bytes()
        app.click("Download")
        app.wait_for_capture("out-named.trail")
        assert not server.overlapped
        app.click("sixty")
        app.click("Source")
        server.answer = (PROJECT / "tests/workloads/split.c").read_bytes()
        app.click("Download Source")
        app.find_text("SPIN_MICROSECONDS")
        assert server.asked[-1].replace("%2F", "/").endswith(
            "/source/built/elsewhere/tests/workloads/split.c")
