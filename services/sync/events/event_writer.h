// Records each Event once, also across restarts.
#pragma once

#include "common/kube/event_recorder.h"
#include "common/service/state_file.h"
#include "services/sync/events/events.h"

namespace npud::sync {

class EventWriter {
 public:
  EventWriter(kube::Client& client, const NodeState& state)
      : state_(state),
        file_(client.loop(), state.settings.state_directory.local / "sync.state", 1),
        recorder_(client, "device-plugin", state.settings.node.name) {
    // Without the file, the faults that the monitor still lists are sent again by the same names.
    file_.Load(announced_).IgnoreError();
  }

  void OnStateChanged() {
    Record(AnnounceFaults(state_, announced_));
    Record(AnnounceNotices(state_, announced_));
  }
  void OnFindings(const api::Findings& findings) {
    Record(AnnounceFindings(state_, findings, UnixMillis(), announced_));
  }

 private:
  void Record(const std::vector<kube::Event>& events) {
    for (const kube::Event& event : events) recorder_.Record(event);
    // Not sooner, so that a restart during an outage finds the Events still to be written.
    recorder_.WhenWritten([this] { file_.Save(announced_); });
  }

  const NodeState& state_;
  Announced announced_;
  StateFile file_;
  kube::EventRecorder recorder_;
};

}  // namespace npud::sync
