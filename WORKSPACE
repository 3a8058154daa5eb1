workspace(name = "npud")

load("//bazel:system.bzl", "system_repositories")

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)

local_repository(
    name = "rules_proto",
    path = "/usr/share/bazel/rules/proto",
)

system_repositories()
