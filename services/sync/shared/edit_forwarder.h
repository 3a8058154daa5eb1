// Hands operators' edits to the monitor, one at a time.
#pragma once

#include <set>

#include "common/async/coroutine.h"
#include "common/rpc/client.h"
#include "services/sync/shared/edit.h"

namespace npud::sync {

class EditForwarder {
 public:
  // `place` names what operators edit, for the reason of an isolation and for the log.
  // `on_answer` should lead to another Update, which repeats a refused edit if it still stands.
  EditForwarder(Loop& loop, rpc::Client& monitor, std::string place, Task on_answer)
      : loop_(loop),
        monitor_(monitor),
        place_(std::move(place)),
        on_answer_(std::move(on_answer)) {}

  // Takes all the edits that the object shows now. One that stays is not sent again, and one that
  // is `in_effect` already is not sent at all.
  void Update(const std::set<Edit>& edits, const std::function<bool(const Edit&)>& in_effect = {});
  // While this holds, a write of the object would erase an edit that the monitor has not heard of.
  bool pending() const { return !pending_.empty(); }

 private:
  Async<> Forward();
  Handle Send(const Edit& edit, const std::function<void(absl::StatusOr<api::Empty>)>& reply);

  Loop& loop_;
  rpc::Client& monitor_;
  std::string place_;
  Task on_answer_;
  std::set<Edit> pending_;
  std::set<Edit> accepted_;
  absl::Status last_answer_;
  SingleFlight forward_{loop_, [this] { return Forward(); }};
};

}  // namespace npud::sync
