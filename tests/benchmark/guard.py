"""Run by a real DSL's Python: the guard's share of a compile, and a call with and without it."""

import statistics
import time

import add_one
import cutlass
from cutlass import cute

import symcheck.cute as guard
from symcheck._guards import cute_dsl

CALLS = 20000
spent, check = [], cute_dsl._before_jit


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


@cute.jit
def nothing(number: cutlass.Int32):
    """A launch without its kernel, so that it needs no GPU and hides no cost."""


def call_many(function):
    for _ in range(CALLS):
        function(1)


cute_dsl._before_jit = lambda arguments: spent.append(timed(check, arguments))
guard.install()
compiles = [timed(add_one.compile_add_one) for _ in range(15)]
for which, pick in (("the first", lambda times: times[0]), ("a later", statistics.median)):
    own, whole = pick(spent), pick(compiles)
    print(f"{own * 1e3:.2f} ms of {which} compile of {whole * 1e3:.0f} ms, {own / whole:.2%}; ", end="")

calls = {guard.install: [], guard.uninstall: []}
for _ in range(9):
    for switch, times in calls.items():
        switch()
        compiled = cute.compile(nothing, cutlass.Int32(1), options="--enable-tvm-ffi")
        times.append(timed(call_many, compiled) / CALLS * 1e9)
print("target 1%; a call takes {:.0f} ns with it and {:.0f} ns without".format(*map(min, calls.values())))
