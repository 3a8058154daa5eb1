// Where the demo's story is played: on a real cluster, or against the stand-in kubelet.
#pragma once

#include <memory>
#include <string>

#include "common/base/files.h"
#include "e2e/simulator/simulator.h"

namespace npud::e2e {

// Each step prints the commands that it runs, and what they print.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual sim::Simulator& Install() = 0;
  virtual int64_t Allocatable() = 0;
  virtual void RunPodWithTwoChips() = 0;
  virtual void ShowStatus() = 0;
  virtual void KillMonitor() = 0;
  virtual bool MonitorIsBack() = 0;
  virtual void CleanUp() = 0;
  // Says how to go on playing, and leaves everything running.
  virtual void Keep() = 0;

  // The socket on which the plugin serves kubelet.
  virtual Path PluginSocket() = 0;
};

std::unique_ptr<Stage> RealStage();
std::unique_ptr<Stage> StandInStage();

}  // namespace npud::e2e
