"""Compiles files into a program, so that it needs nothing beside it."""

load(":cc.bzl", "npud_library")

_SOURCE = r"""
{
  echo '#include <string_view>'
  echo 'namespace npud {'
  echo 'std::string_view %s(std::string_view name) {'
  echo 'using namespace std::string_view_literals;'
  for file in $(SRCS); do
    echo "if (name == \"$${file##*/}\") return"
    od -An -v -tx1 "$$file" | sed 's/ /\\x/g; s/.*/"&"/'
    echo '""sv;'
  done
  echo 'return {}; } }'
} >$@
"""

def npud_embed(name, function, srcs, **kwargs):
    """Defines `std::string_view npud::FUNCTION(std::string_view name)`.

    Args:
      name: the library.
      function: gives the content of the file with that base name, or nothing.
      srcs: the files.
      **kwargs: passed to the library.
    """
    native.genrule(name = name + "_source", srcs = srcs, outs = [name + ".cc"], cmd = _SOURCE % function)
    npud_library(name = name, srcs = [name + ".cc"], **kwargs)
