// The time that the monitor's timers run on. It never steps, and it goes on across restarts: by the
// host's uptime within one boot, and by the wall clock across a reboot.
#pragma once

#include <algorithm>
#include <string>

#include "protos/monitor/state.pb.h"

namespace npud::monitor {

using Millis = int64_t;

struct Now {
  Millis steady;
  Millis unix_ms;
};

struct HostClocks {
  std::string boot_id;
  Millis uptime;
  Millis unix_ms;
};

class Timeline {
 public:
  // `saved` is empty at the first start.
  Timeline(const stored::Anchor& saved, const HostClocks& clocks) {
    const Millis away = saved.boot_id() == clocks.boot_id ? clocks.uptime - saved.uptime()
                                                          : clocks.unix_ms - saved.unix_ms();
    offset_ = saved.saved_at() + std::max<Millis>(away, 0) - clocks.uptime;
  }

  Now At(const HostClocks& clocks) const { return {clocks.uptime + offset_, clocks.unix_ms}; }

  void Stamp(const HostClocks& clocks, stored::Anchor& anchor) const {
    anchor.set_boot_id(clocks.boot_id);
    anchor.set_uptime(clocks.uptime);
    anchor.set_unix_ms(clocks.unix_ms);
    anchor.set_saved_at(At(clocks).steady);
  }

 private:
  Millis offset_;
};

}  // namespace npud::monitor
