"""Shared libraries that need others by name, as the driver's do."""

load("//bazel:cc.bzl", "npud_binary")

# For scratch roots only; see package.cc.
_RUN_PATH = "$$ORIGIN:$$ORIGIN/../common"

def simulated_library(name, soname = None, needs = [], linkopts = [], **kwargs):
    """A library that cannot be loaded without the libraries in `needs`."""
    npud_binary(
        name = name,
        additional_linker_inputs = needs,
        linkopts = linkopts + ["-Wl,--no-as-needed", "-Wl,-rpath," + _RUN_PATH] +
                   (["-Wl,-soname," + soname] if soname else []) +
                   ["$(location %s)" % library for library in needs],
        linkshared = True,
        **kwargs
    )

def sibling_library(name, soname = None, needs = []):
    """A library with no code."""
    simulated_library(name, soname or name, needs, srcs = ["sibling.cc"])
