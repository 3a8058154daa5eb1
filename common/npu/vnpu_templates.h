// The shapes in which each family's chips can be sliced.
#pragma once

#include <string_view>

#include "protos/hardware.pb.h"

namespace npud {

struct VnpuTemplate {
  // The driver's name, such as "vir02_1c".
  std::string_view name;
  // What follows the type in the resource name, such as "2c.1cpu".
  std::string_view suffix;
  int ai_cores;
};

bool HasVnpuTemplates(api::Family family);
// Null if the family has no such template.
const VnpuTemplate* FindVnpuTemplate(api::Family family, std::string_view name);

}  // namespace npud
