// Preloaded into a process, this moves its wall clock by the seconds that the file $CLOCK_STEP_FILE
// holds as an int64_t, from the moment that they are written there.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <utility>

namespace {

const volatile int64_t* step = nullptr;

[[gnu::constructor]] void MapStep() {
  const char* path = secure_getenv("CLOCK_STEP_FILE");
  const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return;
  step = static_cast<int64_t*>(mmap(nullptr, sizeof *step, PROT_READ, MAP_SHARED, file, 0));
  close(file);
}

int64_t Step() { return step ? *step : 0; }

// The kernel measures a deadline by the real clock.
timespec Unstepped(const timespec& deadline) {
  return {deadline.tv_sec - Step(), deadline.tv_nsec};
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  static decltype(&clock_gettime) real = nullptr;
  static bool looked = false;
  if (!std::exchange(looked, true)) real = REAL(clock_gettime);
  *now = {};
  if (!real) return 0;  // dlsym allocates, and ASan's allocator asks the time
  const int result = real(clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += Step();
  return result;
}

int gettimeofday(timeval* now, void*) noexcept {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  *now = {exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

time_t time(time_t* now) noexcept {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  if (now) *now = exact.tv_sec;
  return exact.tv_sec;
}

// Abseil's timed waits are futex calls with a deadline on the wall clock.
long syscall(long number, ...) noexcept {  // NOLINT(modernize-avoid-variadic-functions)
  static const auto real = REAL(syscall);
  std::array<void*, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (void*& argument : arguments) argument = va_arg(list, void*);
  va_end(list);
  timespec deadline{};
  if (number == SYS_futex &&
      (reinterpret_cast<intptr_t>(arguments[1]) & FUTEX_CLOCK_REALTIME) != 0 &&
      arguments[3] != nullptr) {
    deadline = Unstepped(*static_cast<timespec*>(arguments[3]));
    arguments[3] = &deadline;
  }
  return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
              arguments[5]);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
