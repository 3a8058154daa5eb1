"""Generates C++ from a .proto file: its messages, and a typed name for each gRPC method."""

load("@rules_proto//proto:defs.bzl", "ProtoInfo", "proto_library")

def _generate_impl(ctx):
    info = ctx.attr.proto[ProtoInfo]
    source = info.direct_sources[0]
    stem = source.basename[:-len(".proto")]
    header, code, methods = [ctx.actions.declare_file(stem + end) for end in [".pb.h", ".pb.cc", ".rpc.h"]]
    arguments = ctx.actions.args()
    arguments.add_joined("--descriptor_set_in", info.transitive_descriptor_sets, join_with = ":")
    arguments.add_all(["--cpp_out=" + ctx.bin_dir.path, source.short_path])
    ctx.actions.run(
        executable = ctx.executable._protoc,
        inputs = info.transitive_descriptor_sets,
        outputs = [header, code],
        arguments = [arguments],
    )
    ctx.actions.run(
        executable = ctx.executable._method_names,
        inputs = [info.direct_descriptor_set],
        outputs = [methods],
        arguments = [info.direct_descriptor_set.path, methods.path],
    )
    return [DefaultInfo(files = depset([header, code, methods]))]

_generate = rule(_generate_impl, attrs = {
    "proto": attr.label(providers = [ProtoInfo]),
    "_method_names": attr.label(default = "//bazel:method_names", executable = True, cfg = "exec"),
    "_protoc": attr.label(default = "@com_google_protobuf//:protoc", executable = True, cfg = "exec"),
})

def npud_proto(name, deps = []):
    """Makes NAME.pb.h and NAME.rpc.h from NAME.proto.

    Args:
      name: the file's name without its ending, and that of the C++ library.
      deps: the npud_proto targets that it imports.
    """
    proto_library(name = name + "_proto", srcs = [name + ".proto"], deps = [dep + "_proto" for dep in deps])
    _generate(name = name + "_generated", proto = name + "_proto")

    # buildifier: disable=native-cc-library
    native.cc_library(
        name = name,
        srcs = [name + "_generated"],
        hdrs = [name + "_generated"],
        linkstatic = True,
        deps = deps + ["//common/rpc:method", "@system//:protobuf"],
    )
