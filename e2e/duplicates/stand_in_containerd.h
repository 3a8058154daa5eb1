// A stand-in for containerd, for timing, for a thousand containers, and for gaps in its events.
#pragma once

#include <list>
#include <map>
#include <string>

#include "common/rpc/server.h"

namespace npud::e2e {

class StandInContainerd {
 public:
  // Serves at once.
  explicit StandInContainerd(Path socket);

  void Stop() { server_.Close(); }
  void Start();
  // How many there have been.
  size_t subscriptions() const { return subscribers_.size(); }

  // `chip` is the number of the node that it gets, or -1 for none. `pod` is in "default".
  void Run(const std::string& id, int chip, const std::string& pod = "");
  void Exit(const std::string& id);
  // The end of a process that was started inside the container.
  void EndExec(const std::string& id);

 private:
  void Send(const std::string& topic, const std::string& id, const std::string& process);

  Path socket_;
  rpc::Server server_;
  std::map<std::string, std::string> records_;  // Serialised answers, by ID.
  std::list<rpc::Server::Call> subscribers_;
};

}  // namespace npud::e2e
