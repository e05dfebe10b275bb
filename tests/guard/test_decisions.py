"""The parts of the guard that decide without touching a process."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgtools.guard.environment import job_variables
from pkgtools.guard.history import History
from pkgtools.guard.launchers import Ending
from pkgtools.guard.scheduler import ADMIT_SHARE, Job, Scheduler
from pkgtools.guard.steps import Invocation, Kind, Recogniser, Step


def step_of(line, directory="/b", executable=None, **environment):
    program, *arguments = line.split()
    return Recogniser(environment).step(Invocation(program, executable or program, str(directory), arguments))


@pytest.mark.parametrize(
    ("line", "kind", "file"),
    [
        ("/usr/bin/c++ -MD -MT x.c -MF a.d -o a.o -c ../a.cpp", Kind.HOST, "/a.cpp"),
        ("aarch64-linux-gnu-g++-14 -include pre.cc a.cc", Kind.HOST, "/b/a.cc"),
        ("/opt/cuda/bin/nvcc -x cu -c a.cpp -o a.o", Kind.GPU, "/b/a.cpp"),
        ("clang++-22 -x hip -c a.cpp -o a.o", Kind.GPU, "/b/a.cpp"),
        ("hipcc -c a.hip", Kind.GPU, "/b/a.hip"),
        ("icpx -fsycl -c a.cpp -oa.o", Kind.GPU, "/b/a.cpp"),
        ("g++ -x c++-header -c pch.h -o pch.gch", Kind.HOST, "/b/pch.gch"),
        ("nvcc -dlink a.o -o d.o", Kind.LINK, "/b/d.o"),
        ("ld.lld -E -shared a.o -o liba.so", Kind.LINK, "/b/liba.so"),
        ("./anything -c a.cpp -o a.o", Kind.HOST, "/b/a.cpp"),
    ],
)
def test_steps(line, kind, file):
    assert step_of(line)[:2] == (kind, file)


@pytest.mark.parametrize(
    "line",
    [
        "gcc -E a.c",
        "gcc --version",
        "gcc -x c - -o a",
        "gcc -x c -c /dev/stdin -o a.o",
        "install -c a.c /usr/src",
        "ar rcs liba.a a.o",
        "bison -o parser.c parser.y",
        "ccache gcc -c a.c -o a.o",
    ],
)
def test_other_programs(line):
    assert step_of(line) is None


def test_a_compiler_named_by_a_variable_and_ccache_in_disguise():
    assert step_of("/x/mine a.o -o app", CXX="ccache /x/mine -m64").kind == Kind.LINK
    assert step_of("/usr/lib/ccache/gcc -c a.c", executable="/usr/bin/ccache") is None


def test_response_files(tmp_path):
    (tmp_path / "args").write_text('-c "my file.cpp" -o a.o')
    assert step_of("g++ @args @missing", tmp_path).file == str(tmp_path / "my file.cpp")


@given(st.lists(st.sampled_from(["-o", "-c", "", "@", "a.c", "a.o", "-x", "hip", "\udcff.cu"]) | st.text()))
def test_any_command_line_is_judged(arguments):
    step = Recogniser({}).step(Invocation("gcc", "gcc", "/none", arguments))
    assert step is None or step.file.startswith("/")


@pytest.mark.parametrize(
    ("errors", "killed"),
    [
        (b"g++: fatal error: Killed signal terminated program cc1plus\n", True),
        (b"c++: internal compiler error: Killed (program cc1plus)\n", True),
        (b"clang++: error: unable to execute command: Killed\n", True),
        (b"collect2: fatal error: ld terminated with signal 9 [Killed]\n", True),
        (b"nvcc error   : 'cicc' died due to signal 9 (Kill signal)\n", True),
        (b"a.c:1:2: error: 'Killed' undeclared\n    1 | x: Killed signal terminated program\n", False),
        (b"g++: internal compiler error: Segmentation fault signal terminated program cc1plus\n", False),
    ],
)
def test_kills_are_told_from_errors(errors, killed):
    assert Ending(1, 0, errors).says_killed == killed


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "-j3"), ("-j20 -k", "-k -j3"), ("ks -j 4 --jobserver-auth=3,4 -- A=-j1", "ks -j3 -- A=-j1")],
)
def test_makeflags_keep_the_rest(before, after):
    assert job_variables({"MAKEFLAGS": before}, ["make"], 3)["MAKEFLAGS"] == after


def test_debian_options_keep_the_rest():
    variables = job_variables({"DEB_BUILD_OPTIONS": "parallel=9 nocheck"}, ["dpkg-buildpackage"], 3)
    assert variables["DEB_BUILD_OPTIONS"] == "nocheck parallel=3"
    assert variables["PKGTOOLS_JOBS"] == variables["MAX_JOBS"] == "3"
    assert "MAKEFLAGS" not in variables


def test_history_follows_a_file_to_a_new_folder_and_joins_other_builds(tmp_path):
    def step(folder, name):
        return Step(Kind.HOST, f"{folder}/{name}.c", f"{name}.o", folder)

    one, other = History(tmp_path / "peaks"), History(tmp_path / "peaks")
    one.record(step("/v1", "a"), 500)
    other.record(step("/v1", "b"), 70)
    one.save()
    other.save()
    later = History(tmp_path / "peaks")
    assert [later.peak(step("/v2", name)) for name in "abc"] == [500, 70, None]


def queue(peaks, jobs=8):
    scheduler = Scheduler(jobs)
    scheduler.set_capacity(1000)
    for arrival, peak in enumerate(peaks):
        scheduler.enqueue(Job(Step(Kind.HOST, "/a.c", "a.o", "/"), arrival, peak), 0)
    return scheduler


def test_small_steps_pass_a_large_one_without_delaying_it():
    scheduler = queue([380, 380, 380, *[40] * 9])
    assert [job.arrival for job in scheduler.admit(0)] == [0, 1, 3, 4]
    scheduler.remove(scheduler.running[0])
    assert [job.arrival for job in scheduler.admit(1)] == [2]


def test_the_youngest_make_way_and_the_oldest_never():
    scheduler = queue([None] * 3)
    for job in scheduler.admit(0):
        job.used = 400
    assert [job.arrival for job in scheduler.victims()] == [2]
    scheduler.running[0].used = 2000
    assert [job.arrival for job in scheduler.victims()] == [2, 1]


@given(st.lists(st.integers(1, 1500), max_size=30), st.integers(1, 8), st.randoms(use_true_random=False))
def test_every_step_runs_and_known_peaks_never_exceed_the_budget(peaks, jobs, random):
    scheduler = queue(peaks, jobs)
    for _ in peaks:
        scheduler.admit(0)
        running = scheduler.running
        assert 1 <= len(running) <= jobs
        assert len(running) == 1 or sum(job.remembered for job in running) <= 1000 * ADMIT_SHARE
        scheduler.remove(random.choice(running))
    assert not scheduler.waiting
