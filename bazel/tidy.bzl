"""Runs clang-tidy as a cached build action: bazel build --config=tidy //..."""

def _tidy_impl(target, ctx):
    if CcInfo not in target or not hasattr(ctx.rule.attr, "srcs"):  # buildifier: disable=native-cc-info
        return []
    context = target[CcInfo].compilation_context  # buildifier: disable=native-cc-info
    flags = ctx.fragments.cpp.cxxopts + ["-iquote.", "-isystem" + ctx.bin_dir.path, "-w"]
    flags += ["-D" + define for define in context.defines.to_list()]
    stamps = []
    for source in ctx.rule.files.srcs:
        if not source.is_source or source.extension != "cc":
            continue
        stamp = ctx.actions.declare_file("%s.%s.tidy" % (ctx.label.name, source.basename))
        ctx.actions.run_shell(
            inputs = depset([source, ctx.file._config], transitive = [context.headers]),
            outputs = [stamp],
            # Version 22 skips system headers, which makes it several times faster than 19.
            command = 'stamp=$1; shift; clang-tidy-22 --quiet "$@" && touch "$stamp"',
            arguments = [stamp.path, source.path, "--"] + flags,
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(tidy = stamps)]

tidy = aspect(
    _tidy_impl,
    fragments = ["cpp"],
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
