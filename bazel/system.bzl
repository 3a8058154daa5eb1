"""Presents Debian's packages as the repositories that Bazel and the build expect."""

_PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'

# Libraries under @system, as cc_library attributes.
_LIBRARIES = {
    "absl": {"deps": [":grpc"]},  # in one link group with gRPC, which brings it
    "cap": {"linkopts": ["-l:libcap.a"]},
    "dl": {"linkopts": ["-ldl"]},
    "fmt": {"linkopts": ["-lfmt"]},
    "gtest": {"linkopts": ["-lgmock", "-lgtest", "-pthread"]},
    "gtest_main": {"deps": [":gtest"], "linkopts": ["-lgmock_main"]},
    "json": {"linkopts": ["-l:libboost_json.a"]},
    "openssl": {"linkopts": ["-lssl", "-lcrypto"]},
    "prometheus": {"linkopts": ["-lprometheus-cpp-core"]},
    "protobuf": {"deps": [":grpc"]},
    "re2": {"deps": [":grpc"]},
    "spdlog": {
        "defines": ["SPDLOG_COMPILED_LIB", "SPDLOG_SHARED_LIB", "SPDLOG_FMT_EXTERNAL"],
        "deps": [":fmt"],
        "linkopts": ["-lspdlog"],
    },
    "url": {"linkopts": ["-l:libboost_url.a"]},
    "yaml": {"linkopts": ["-l:libyaml-cpp.a"]},
    "zlib": {"deps": [":grpc"]},
}

def _static_grpc_linkopts(ctx):
    # gRPC is static and without TLS: that halves the memory of six processes.
    # grpc++_unsecure.pc omits upb, re2 and c-ares, so grpc.pc is read too.
    packages = ["grpc++_unsecure", "grpc", "protobuf"]
    result = ctx.execute(["pkg-config", "--static", "--libs-only-l"] + packages)
    if result.return_code:
        fail("run ./dev setup first: " + result.stderr)
    shared_or_unwanted = ["grpc", "ssl", "crypto", "dl", "rt", "m", "atomic", "pthread"]
    names = [flag[2:] for flag in result.stdout.strip().split(" ")]
    archives = {"-l:lib%s.a" % name: None for name in names if name not in shared_or_unwanted}
    return ["-Wl,--start-group"] + archives.keys() + ["-Wl,--end-group", "-pthread"]

def _system_impl(ctx):
    libraries = dict(_LIBRARIES, grpc = {"linkopts": _static_grpc_linkopts(ctx)})
    ctx.file("BUILD", _PUBLIC + "".join([
        "cc_library(name = %r, %s)\n" % (name, ", ".join(["%s = %r" % pair for pair in attrs.items()]))
        for name, attrs in libraries.items()
    ]))

_system = repository_rule(_system_impl, local = True)

def _files_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)
    for path, target in ctx.attr.links.items():
        ctx.symlink(target, path)

_files = repository_rule(_files_impl, attrs = {"files": attr.string_dict(), "links": attr.string_dict()})

def _native_rules(language, extra_kinds):
    """Stands in for a rule set that Bazel would download."""
    wrappers = [
        "def {0}_{1}(**kwargs):\n    native.{0}_{1}(**kwargs)\n".format(language, kind)
        for kind in ["binary", "library", "test"] + extra_kinds
    ]
    _files(
        name = "rules_" + language,
        files = {language + "/BUILD": "", language + "/defs.bzl": "".join(wrappers)},
    )

# buildifier: disable=unnamed-macro
def system_repositories():
    """Declares @system and the repositories that Bazel itself refers to."""
    _system(name = "system")
    _native_rules("cc", ["toolchain", "toolchain_suite"])
    _native_rules("java", ["import", "runtime", "toolchain"])
    _files(name = "remote_coverage_tools", files = {
        "BUILD": _PUBLIC + """
filegroup(name = "coverage_report_generator", srcs = ["none.sh"])
filegroup(name = "lcov_merger", srcs = ["none.sh"])
""",
        "none.sh": "#!/bin/sh\n",
    })
    _files(
        name = "com_google_protobuf",
        files = {"BUILD": _PUBLIC + 'sh_binary(name = "protoc", srcs = ["bin/protoc"])\n'},
        links = {"bin/protoc": "/usr/bin/protoc"},
    )
