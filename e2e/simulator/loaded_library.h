// For the simulator's own tests: a node in a scratch folder, with its library loaded.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/simulator/simulator.h"

#define CALL(name, ...) reinterpret_cast<decltype(&dcmi::name)>(dlsym(library_, #name))(__VA_ARGS__)

namespace npud::sim {

class LoadedLibrary : public testing::Test {
 protected:
  Path LibraryFile() const { return root_ / kDriverFolder / "lib64/driver/libdcmi.so"; }

  Simulator Load(const std::string& name) {
    Simulator node = Simulator::Install(root_.path(), name);
    node.SetMessageTimeout({});
    for (const char* umdk : {"liburma_common.so.0", "liburma.so.0"}) {
      dlopen((root_ / "usr/lib64" / umdk).c_str(), RTLD_NOW);
    }
    library_ = dlopen(LibraryFile().c_str(), RTLD_NOW);
    return node;
  }

  Simulator Start(const std::string& name) {
    Simulator node = Load(name);
    EXPECT_TRUE(CALL(dcmi_init) == dcmi::kOk || CALL(dcmiv2_init) == dcmi::kOk);
    return node;
  }

  std::vector<int> Cards() const {
    std::vector<int> cards(dcmi::kMaxCards);
    int count = 0;
    EXPECT_EQ(CALL(dcmi_get_card_list, &count, cards.data(), dcmi::kMaxCards), dcmi::kOk);
    cards.resize(count);
    return cards;
  }

  int LogicId(int card, int device) const {
    int id = -1;
    EXPECT_EQ(CALL(dcmi_get_device_logic_id, &id, card, device), dcmi::kOk);
    return id;
  }

  // The result, and the health.
  std::pair<int, unsigned> Health(int card, int device) const {
    unsigned health = 0;
    const int result = CALL(dcmi_get_device_health, card, device, &health);
    return {result, health};
  }

  // The result, and the number of codes.
  std::pair<int, int> Codes(int card, int device) const {
    std::array<unsigned, dcmi::kMaxFaultCodes> codes{};
    int count = 0;
    const int result =
        CALL(dcmi_get_device_errorcode_v2, card, device, &count, codes.data(), codes.size());
    return {result, count};
  }

  int Processes(int card, int device) const {
    std::array<dcmi::ProcessInfo, dcmi::kMaxProcesses> processes{};
    int count = 0;
    return CALL(dcmi_get_device_resource_info, card, device, processes.data(), &count);
  }

  int Vnpus(int card, int device) const {
    dcmi::VnpuList list{};
    unsigned size = sizeof(list);
    return CALL(dcmi_get_device_info, card, device, dcmi::kVnpuTopic, dcmi::kAllVnpus, &list,
                &size);
  }

  int Create(int card, std::string_view template_name) const {
    dcmi::VnpuRequest request{dcmi::kNone, dcmi::kNone, ToText<32>(template_name)};
    dcmi::VnpuCreated created{};
    return CALL(dcmi_create_vdevice, card, 0, &request, &created);
  }

  // Runs npu-sim, and returns its exit status.
  int Command(const std::string& words) const {
    const std::string line = "e2e/simulator/npu-sim " + root_.path().string() + " " + words;
    const int status =
        std::system(line.c_str());  // NOLINT(bugprone-command-processor,concurrency-mt-unsafe)
    return WEXITSTATUS(status);
  }

  ScratchDir root_;
  void* library_ = nullptr;
};

}  // namespace npud::sim
