"""--itt: a program's ITT annotations."""

from collections import Counter

import pytest

from harness.trail import COUNTER, MARKS, Trail

LIBRARIES_32 = "/usr/i686-linux-gnu/lib"
NARROW = (f"-Wl,-rpath,{LIBRARIES_32}", "-Wl,--disable-new-dtags",
          f"-Wl,--dynamic-linker,{LIBRARIES_32}/ld-linux.so.2")


@pytest.mark.parametrize("compiler, flags, sampler", [
    ("cc", (), "perf"), ("i686-linux-gnu-gcc", NARROW, "timer")])
def test_each_kind_of_annotation_arrives(machine, workload, compiler, flags, sampler):
    program = workload("tasks/annotated.c", *flags, compiler=compiler)
    capture = machine.record(program, options=("--itt", "--sampler", sampler))
    zones = machine.json("zones", capture)
    assert Counter((z["zone"], z["depth"], z["async"], z["unfinished"]) for z in zones) == {
        ("update", 0, False, False): 3, ("physics", 1, False, False): 3,
        ("crossing", 2, False, True): 3, ("audio", 1, False, False): 3,
        ("work", 0, False, False): 1, ("never ended", 0, False, True): 1,
        ("upload", 0, True, False): 1, ("on the device", 0, True, False): 1,
        ("region", 0, True, False): 1}
    last = {zone["zone"]: zone for zone in zones}
    assert last["update"]["values"] == {"bodies": 2**60}
    assert last["physics"]["values"] == {"step": 0.5, "at": "-1, 2"}
    assert last["upload"]["values"]["asset"] == "castle.png"
    assert last["never ended"]["thread"] == "a worker with a long name"
    assert last["on the device"]["duration_ns"] == 3000000
    assert last["region"]["duration_ns"] == 2000000
    trail = Trail(capture)
    assert [e.value for e in trail.select(COUNTER, name="game: bullets")] == [5, 6, 11, 12, 17, 18]
    assert [e.value for e in trail.select(COUNTER, name="load")] == [0.5, 1.5, 2.5]
    assert [(trail.strings[e.reference], trail.values(e.arguments))
            for e in trail.select(MARKS) if e.tag == 1] == [
        ("build", {"build": "nightly"}), ("saved", {})]
    info = machine.json("info", capture)
    assert (info["frames"], info["lost_zones"]) == (3, 0)


def test_it_is_off_unless_asked_for_and_says_whom_it_displaces(machine, workload):
    command = ("-o", "out.trail", "--", workload("tasks/annotated.c"))
    assert machine.backtrail("record", *command).stdout.startswith("no collector")
    theirs = {"INTEL_LIBITTNOTIFY64": "/opt/vtune/collector.so"}
    result = machine.backtrail("record", "-o", "env.trail", "--", "env", env=theirs)
    assert "INTEL_LIBITTNOTIFY64=/opt/vtune/collector.so\n" in result.stdout
    result = machine.backtrail("record", "--itt", "-o", "itt.trail", *command[2:], env=theirs)
    assert result.stdout.startswith("done")
    assert "--itt takes the place of collector.so in INTEL_LIBITTNOTIFY64" in result.stderr


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_a_sandboxed_child_that_dropped_the_preload_lives(machine, workload, sampler):
    result = machine.backtrail("record", "--itt", "--sampler", sampler, "-o", "out.trail", "--",
                               "env", "-u", "LD_PRELOAD", workload("tasks/sandboxed.c"))
    assert result.stdout.startswith("done")


@pytest.mark.parametrize("sampler", ["perf", "timer"])
def test_debians_onetbb_and_onednn_show_their_tasks(machine, workload, sampler):
    program = workload("tasks/one_api.cpp", "-O0", "-g0", "-ltbb", "-ldnnl")
    result = machine.backtrail("record", "--itt", "--sampler", sampler, "-o", "out.trail", "--",
                               program)
    assert result.stdout.startswith(machine.run(program).stdout)
    zones = machine.json("zones", "out.trail")
    ended = Counter(zone["zone"] for zone in zones if not zone["unfinished"])
    assert ended["eltwise"] >= 5 and ended["tbb_parallel_for"] and ended["tbb_parallel_reduce"]


def test_a_task_is_named_after_its_function_when_the_process_ended_unseen(machine, workload):
    monitor = "${BACKTRAIL_AGENT_SOCKET##*-}"
    script = f"kill -STOP {monitor}; {workload('tasks/annotated.c')}; kill -CONT {monitor}"
    capture = machine.record("sh", "-c", script, options=("--itt", "--sampler", "timer"))
    assert "work" in {zone["zone"] for zone in machine.json("zones", capture)}
