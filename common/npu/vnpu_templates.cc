#include "common/npu/vnpu_templates.h"

#include <algorithm>
#include <array>

namespace npud {
namespace {

struct TemplateRow {
  std::array<api::Family, 2> families;
  VnpuTemplate shape;
};

constexpr auto kTemplates = std::to_array<TemplateRow>({
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir01", "1c", 1}},
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir02", "2c", 2}},
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir04", "4c", 4}},
    {{api::FAMILY_310P}, {"vir02_1c", "2c.1cpu", 2}},
    {{api::FAMILY_310P}, {"vir04_3c", "4c.3cpu", 4}},
    {{api::FAMILY_310P}, {"vir04_3c_ndvpp", "4c.3cpu.ndvpp", 4}},
    {{api::FAMILY_310P}, {"vir04_4c_dvpp", "4c.4cpu.dvpp", 4}},
    {{api::FAMILY_910}, {"vir08", "8c", 8}},
    {{api::FAMILY_910}, {"vir16", "16c", 16}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir05_1c_16g", "5c.1cpu.16g", 5}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir06_1c_16g", "6c.1cpu.16g", 6}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir10_3c_32g", "10c.3cpu.32g", 10}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir12_3c_32g", "12c.3cpu.32g", 12}},
    {{api::FAMILY_910B}, {"vir03_1c_8g", "3c.1cpu.8g", 3}},
    {{api::FAMILY_910B}, {"vir05_1c_8g", "5c.1cpu.8g", 5}},
    {{api::FAMILY_910B}, {"vir10_3c_16g", "10c.3cpu.16g", 10}},
    {{api::FAMILY_910B}, {"vir10_3c_16g_nm", "10c.3cpu.16g.ndvpp", 10}},
    {{api::FAMILY_910B}, {"vir10_4c_16g_m", "10c.4cpu.16g.dvpp", 10}},
});

}  // namespace

bool HasVnpuTemplates(api::Family family) {
  return std::ranges::any_of(kTemplates, [&](const TemplateRow& row) {
    return std::ranges::count(row.families, family) > 0;
  });
}

const VnpuTemplate* FindVnpuTemplate(api::Family family, std::string_view name) {
  const auto* row = std::ranges::find_if(kTemplates, [&](const TemplateRow& each) {
    return each.shape.name == name && std::ranges::count(each.families, family) > 0;
  });
  return row == kTemplates.end() ? nullptr : &row->shape;
}

}  // namespace npud
