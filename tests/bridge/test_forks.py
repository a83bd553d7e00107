import os
import signal
import time
import warnings

import psutil
import pytest
from helpers import python

import rangerpdp as rp
from rangerpdp.bridge.forks import CrashError, in_copy, in_forks


def children():
    return {child.pid for child in psutil.Process().children()}


def test_results_come_in_order_from_so_many_copies():
    def work(pause):
        time.sleep(pause)
        return pause, os.getpid(), in_copy()

    before, pauses = children(), [0.2, 0, 0.01, 0.02, 0]
    answers, workers, copies = zip(*in_forks(work, pauses, 2), strict=True)
    assert list(answers) == pauses
    assert workers.count(workers[0]) == 1  # the other took all the short ones
    assert len(set(workers) - {os.getpid()}) == 2
    assert all(copies)
    assert not in_copy()
    assert children() <= before


def test_errors_and_warnings_come_back():
    def work(item):
        warnings.warn(f"about {item}", stacklevel=1)
        if item:
            raise rp.InputError("bad", column="x")

    with pytest.warns(UserWarning, match="about") as said, pytest.raises(rp.InputError) as error:
        list(in_forks(work, [0, 1, 2], 2))
    assert [str(w.message) for w in said if w.category is UserWarning] == ["about 0", "about 1"]
    assert (str(error.value), error.value.column) == ("bad", "x")


def test_a_crash_or_an_early_stop_ends_the_other_copies():
    before = children()
    with pytest.raises(CrashError):
        list(in_forks(lambda pause: time.sleep(pause) or os.abort(), [600, 0], 2))
    results = in_forks(time.sleep, [0, 600, 600], 2)
    next(results)
    results.close()
    assert children() <= before


def test_nothing_forks_while_another_thread_computes():
    done = python("""
        import threading, numpy as np, rangerpdp as rp
        from rangerpdp.bridge.forks import safe_to_fork
        go, square = threading.Event(), np.ones((400, 400))

        def multiply():
            go.wait()
            while go.is_set():
                square @ square

        (thread := threading.Thread(target=multiply)).start()
        cars = rp.r_data("mtcars")
        print(safe_to_fork())
        go.set()
        model = rp.fit_ranger("mpg", cars, num_trees=5, seed=1)
        band = rp.partial_dependence(model, "am", bootstrap=2, threads=1)
        print(safe_to_fork(), len(band.refits))
        go.clear()
    """)
    assert done.stdout == "True\nFalse 4\n"


def test_copies_need_no_output_and_no_word_of_their_end():
    done = python("""
        import signal, sys, warnings
        from rangerpdp.bridge.forks import in_forks
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        warnings.simplefilter("always")
        sys.stdout = None
        print(list(in_forks(abs, [-1, -2], 2)), file=sys.stderr)
    """)
    assert done.stderr == "[1, 2]\n"


def test_a_copy_that_dies_halfway_through_its_answer_is_a_crash():
    def work(item):
        if item:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
        return bytes(item)

    results = in_forks(work, [0, 10_000_000], 1)
    next(results)
    time.sleep(0.6)  # meanwhile the second answer fills the pipe
    with pytest.raises(CrashError):
        next(results)
