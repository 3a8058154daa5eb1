// One service as the supervisor sees it: a process that is kept running.
#pragma once

#include <sys/types.h>

#include "common/rpc/client.h"
#include "common/settings/settings.h"
#include "protos/service.pb.h"
#include "services/supervisor/process/restart_policy.h"

namespace npud::supervisor {

class ServiceProcess {
 public:
  ServiceProcess(Loop& loop, const Settings& settings, const std::string& name);

  void Start();
  // `done` runs once a new process has been started.
  void Restart(Task done);
  // Without a restart. `done` runs once the process is gone, or has outlasted even SIGKILL.
  void Stop(Task done);
  void Signal(int signal) const;

  // With the status from waitpid.
  void OnExit(int status);
  // Kills a stalled process. Call it once in each heartbeat period.
  void CheckHeartbeat();

  const api::ServiceState& state() const { return state_; }
  // Stuck where even SIGKILL does not reach, as in the driver. No successor is started meanwhile.
  bool unkillable() const;
  // Why there is no process; empty if there is.
  const std::string& problem() const { return problem_; }
  rpc::Client& client() { return client_; }

 private:
  absl::Status Spawn();
  void StartAfter(Duration lifetime);
  void Terminate();

  Loop& loop_;
  const Settings& settings_;
  rpc::Client client_;
  api::ServiceState state_;
  std::string problem_;
  RestartPolicy policy_;
  Fd heartbeat_;
  int missed_heartbeats_ = 0;
  Instant started_;
  bool terminating_ = false;
  std::vector<Task> on_restarted_;
  Task on_stopped_;
  bool stopping_ = false;
  Handle timer_;
};

}  // namespace npud::supervisor
