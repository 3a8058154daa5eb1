#include "services/monitor/probes/chip_jobs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "common/npu/vnpu_templates.h"

namespace npud::monitor {
namespace {

// How long the BMC takes to cut the power, before which a rescan would find the old device.
constexpr Duration kOutOfBandPause = 3s;

std::string NameOfProcess(const DriverPaths& paths, int pid) {
  // The program chooses its own name.
  dcmi::Text<16> name{};
  ReadLine(paths.proc / std::to_string(pid) / "comm").copy(name.data(), name.size());
  const std::string text = TextOf(name);
  return text.empty() ? fmt::format("process {}", pid) : fmt::format("process {} ({})", pid, text);
}

std::optional<double> CpuSecondsOf(const DriverPaths& paths, const std::vector<int>& pids) {
  uint64_t ticks = 0;
  for (const int pid : pids) {
    // The program's name stands in parentheses and may hold anything. utime and stime are the 12th
    // and 13th fields after it.
    const std::string line = ReadLine(paths.proc / std::to_string(pid) / "stat");
    const std::vector<std::string> fields = SplitList(line.substr(line.rfind(')') + 1), ' ');
    if (fields.size() < 13) return std::nullopt;
    ticks += ParseInteger<uint64_t>(fields[11]).value_or(0) +
             ParseInteger<uint64_t>(fields[12]).value_or(0);
  }
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// What a chip does not have, such as HBM, it does not use.
std::optional<double> PercentOf(const absl::StatusOr<unsigned>& use) {
  if (!use.ok() && !absl::IsUnimplemented(use.status())) return std::nullopt;
  return use.value_or(0);
}

const api::Vnpu* FindVnpu(const api::Chip& chip, const auto& matches) {
  const auto found = std::ranges::find_if(chip.vnpus(), matches);
  return found == chip.vnpus().end() ? nullptr : &*found;
}

}  // namespace

absl::StatusOr<Reading> ReadFaults(const Dcmi& driver, const api::Chip& chip) {
  const absl::StatusOr<unsigned> health = driver.Health(chip);
  if (absl::IsUnavailable(health.status())) return Reading{.dropped = true};
  Reading reading;
  ASSIGN_OR_RETURN(reading.health, health);
  ASSIGN_OR_RETURN(reading.codes, driver.FaultCodes(chip));
  // The health is what judges an unlisted code, so it must not be older than the list.
  if (reading.health != 0 || !reading.codes.empty()) {
    ASSIGN_OR_RETURN(reading.health, driver.Health(chip));
  }
  return reading;
}

ResetProbe ProbeForReset(const Dcmi& driver, const DriverPaths& paths, const api::Chip& chip) {
  ResetProbe probe{.booted = driver.HasBooted(chip)};
  const absl::StatusOr<std::vector<int>> pids = driver.Processes(chip);
  if (!pids.ok()) return probe;
  probe.processes = pids->size();
  if (!pids->empty()) probe.process_names = NameOfProcess(paths, pids->front());
  if (pids->size() > 1) probe.process_names += fmt::format(", with {} more,", pids->size() - 1);
  return probe;
}

Activity SampleActivity(const Dcmi& driver, const DriverPaths& paths, const api::Chip& chip) {
  Activity sample{driver.Processes(chip).value_or(std::vector<int>())};
  if (sample.pids.empty()) return sample;
  sample.ai_core_percent = PercentOf(driver.Use(chip, dcmi::kAiCoreUse));
  sample.memory_percent = PercentOf(driver.Use(chip, dcmi::kHbmUse));
  sample.cpu_seconds = CpuSecondsOf(paths, sample.pids);
  return sample;
}

absl::StatusOr<api::Vnpu> CreateVnpu(const Dcmi& driver, const DriverPaths& paths,
                                     const api::CreateVnpuRequest& request, Identity& identity) {
  if (!FindVnpuTemplate(identity.board.family(), request.template_name())) {
    return absl::InvalidArgumentError(
        fmt::format("this chip has no vNPU template \"{:.40}\"", request.template_name()));
  }
  RETURN_IF_ERROR(ReadVnpus(driver, paths, identity));
  const api::Vnpu* vnpu = FindVnpu(identity.chip, [&](const api::Vnpu& each) {
    return each.template_name() == request.template_name() &&
           std::ranges::count(request.known_ids(), each.id()) == 0;
  });
  if (vnpu) return *vnpu;
  ASSIGN_OR_RETURN(const uint32_t id, driver.CreateVnpu(identity.chip, request.template_name()));
  RETURN_IF_ERROR(ReadVnpus(driver, paths, identity));
  vnpu = FindVnpu(identity.chip, [id](const api::Vnpu& each) { return each.id() == id; });
  if (vnpu) return *vnpu;
  return absl::InternalError(fmt::format("the driver does not list the new vNPU {}", id));
}

absl::Status DestroyVnpu(const Dcmi& driver, const DriverPaths& paths, uint32_t id,
                         Identity& identity) {
  RETURN_IF_ERROR(ReadVnpus(driver, paths, identity));
  if (std::ranges::count(identity.chip.vnpus(), id, &api::Vnpu::id) == 0) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(driver.DestroyVnpu(identity.chip, id));
  return ReadVnpus(driver, paths, identity);
}

absl::Status ResetChip(const Dcmi& driver, const api::Chip& chip, stored::Reset::Means means) {
  if (means == stored::Reset::IN_BAND) return driver.Reset(chip, dcmi::kInBand);
  if (means == stored::Reset::RESCAN) return driver.Rescan(chip);
  RETURN_IF_ERROR(driver.PrepareOutOfBand(chip));
  absl::Status status = driver.Reset(chip, dcmi::kOutOfBand);
  if (status.ok()) std::this_thread::sleep_for(kOutOfBandPause);
  status.Update(driver.Rescan(chip));  // also after a failure, since the chip is off the bus
  return status;
}

}  // namespace npud::monitor
