// An HTTP server on the test's own loop that answers when and how the test says, for the faults
// that a real server cannot be made to show.
#pragma once

#include <deque>
#include <list>
#include <string>

#include "common/async/loop.h"
#include "common/base/files.h"
#include "common/base/json.h"
#include "common/kube/endpoint.h"

namespace npud::kube {

class ScriptedServer {
 public:
  struct Request {
    std::string head;  // The request line and the fields.
    std::string body;
    int fd = -1;

    void Send(std::string_view bytes) const;
    void Answer(int code, const Json& content, std::string_view extra_fields = "") const;
    void OpenStream() const;
    void SendLine(const Json& line) const;
    void EndStream() const;
    void HangUp() const;
  };

  // Listens on a free port of a loopback address, or on a Unix socket if `address` is a path.
  explicit ScriptedServer(Loop& loop, const std::string& address = "127.0.0.1");

  const Endpoint& endpoint() const { return endpoint_; }
  size_t connections() const { return peers_.size(); }

  // Runs the loop until a request is there. Throws if none comes.
  Request Next();

 private:
  struct Peer {
    Fd socket;
    std::string received;
    Handle reading;
  };

  void Accept();
  void Read(Peer& peer);

  Loop& loop_;
  Endpoint endpoint_;
  Fd listener_;
  Handle accepting_;
  std::list<Peer> peers_;
  std::deque<Request> requests_;
};

}  // namespace npud::kube
