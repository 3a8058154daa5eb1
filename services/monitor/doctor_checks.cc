// The monitor's part of `npud doctor`.
#include <fmt/format.h>

#include "common/driver/driver_links.h"
#include "common/rpc/client.h"
#include "protos/monitor/pause.rpc.h"
#include "services/monitor/probes/identity.h"
#include "services/monitor/service.h"

namespace npud::monitor {
namespace {

constexpr const char* kCheckTheDriver =
    "run npu-smi info on the host; if that works, make the pod privileged and give it a writable "
    "/run/vnpu_cfg_lock";

Check CheckLibrary(const absl::Status& loaded) {
  if (loaded.ok()) return {"driver library", "libdcmi.so loads"};
  const char* fix =
      "install the libraries that it needs, or add their folders to driver.libraryPath";
  if (absl::IsNotFound(loaded)) fix = "install the driver, or set driver.directory to where it is";
  if (absl::IsPermissionDenied(loaded))
    fix = "let only root own and write the library and its folders";
  return {"driver library", MessageOf(loaded), fix};
}

Check CheckChips(const Dcmi& driver, const DriverPaths& paths, const Dcmi::Listing& listing) {
  if (listing.chips.empty() || !listing.incomplete.empty()) {
    return {"chips", listing.incomplete.empty() ? "the driver lists no chip" : listing.incomplete,
            kCheckTheDriver};
  }
  Identity identity;
  for (const api::Chip& chip : listing.chips) {
    identity = {.chip = chip};
    if (const absl::Status status = ReadIdentity(driver, paths, identity); !status.ok()) {
      return {"chips", fmt::format("chip {}: {}", chip.physical_id(), MessageOf(status)),
              kCheckTheDriver};
    }
  }
  return {"chips", fmt::format("{} x {}, driver {}", listing.chips.size(),
                               identity.board.chip_name(), identity.board.driver_version())};
}

Check CheckChipNodes(const Dcmi& driver, const DriverPaths& paths, const Dcmi::Listing& listing) {
  std::vector<std::string> missing;
  for (const api::Chip& chip : listing.chips) {
    const Path node = paths.dev / fmt::format("davinci{}", driver.NodeNumberOf(chip));
    if (!Exists(node)) missing.push_back(node.string());
  }
  if (missing.empty()) return {"chips' device nodes", "each chip has one"};
  return {"chips' device nodes", fmt::format("missing: {}", fmt::join(missing, ", ")),
          "mount the host's /dev in the pod, or set driver.dev"};
}

bool IsPaused(const Settings& settings) {
  Loop loop;
  const absl::StatusOr<api::Pause> state =
      rpc::Client(loop, SocketOf(settings, "monitor"))
          .CallAndWait(api::DriverControl::kGetPaused, api::Empty(), 1s);
  return state.ok() && state->paused();
}

std::vector<Check> CheckDriver(const DriverPaths& paths) {
  if (const absl::Status linked = LinkDriver(paths); !linked.ok()) return {CheckLibrary(linked)};
  const absl::StatusOr<Library> library = Library::Load("libdcmi.so", paths.library_folders);
  std::vector<Check> checks = {CheckLibrary(library.status())};
  if (!library.ok()) return checks;
  const absl::StatusOr<Dcmi> driver = Dcmi::Initialise(*library);
  const absl::StatusOr<Dcmi::Listing> listing = driver.ok() ? driver->List() : driver.status();
  if (!listing.ok()) {
    checks.push_back({"driver", MessageOf(listing.status()), kCheckTheDriver});
    return checks;
  }
  checks.push_back(CheckChips(*driver, paths, *listing));
  if (!listing->chips.empty()) checks.push_back(CheckChipNodes(*driver, paths, *listing));
  return checks;
}

}  // namespace

std::vector<Check> RunDoctorChecks(const Settings& settings) {
  // Opening the driver could keep its installer from unloading it.
  if (IsPaused(settings)) return {{"driver", "not checked while npud is paused"}};
  std::vector<Check> checks = {
      {"driver",
       fmt::format("it has not answered within {} ms", settings.driver.call_timeout.count()),
       "look for errors in the host's kernel log; a hung driver may need a reboot"}};
  Loop loop;
  Metrics unused;
  CallQueue calls(loop, unused, settings.driver.call_timeout);
  const auto check = [&]() -> Async<> {
    using Checks = absl::StatusOr<std::vector<Check>>;
    const auto job = [paths = DriverPathsOf(settings)]() -> Checks { return CheckDriver(paths); };
    checks = (co_await calls.Run({"doctor"}, job)).value_or(checks);
    loop.Stop();
  };
  const Handle checking = Spawn(loop, check());
  loop.Run();
  return checks;
}

}  // namespace npud::monitor
