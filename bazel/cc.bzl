"""C++ rules with this project's warnings."""

_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wimplicit-fallthrough",
    "-Wno-missing-designated-field-initializers",
    "-Wno-missing-field-initializers",
    "-Werror",
]

# Test code gains nothing from the optimiser, which would double its compile time.
_UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]

# buildifier: disable=native-cc-library
def npud_library(name, copts = [], testonly = False, **kwargs):
    copts = _WARNINGS + (_UNOPTIMISED if testonly else []) + copts
    native.cc_library(name = name, copts = copts, linkstatic = True, testonly = testonly, **kwargs)

def npud_unit(name, **kwargs):
    """A library made of NAME.h and NAME.cc."""
    npud_library(name = name, srcs = [name + ".cc"], hdrs = [name + ".h"], **kwargs)

def npud_room(name, exclude = [], **kwargs):
    """A library made of its folder's sources. Its visibility says which other rooms may use it."""
    srcs = native.glob(["*.cc"], exclude = ["*_test.cc"] + exclude)
    npud_library(name = name, srcs = srcs, hdrs = native.glob(["*.h"], exclude = exclude), **kwargs)

# buildifier: disable=native-cc-binary
def npud_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = _WARNINGS + copts, **kwargs)

# buildifier: disable=native-cc-test
def npud_test(name, srcs = None, deps = [], size = "small", **kwargs):
    """A GoogleTest program, by default of NAME.cc."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        copts = _WARNINGS + _UNOPTIMISED,
        deps = deps + ["@system//:gtest_main"],
        size = size,
        **kwargs
    )

def npud_cluster_test(name, **kwargs):
    """A test that brings up a real cluster, which takes root, namespaces and both cores."""
    npud_test(name = name, size = "large", tags = ["cluster", "exclusive", "local"], **kwargs)
