#include "services/supervisor/log_file.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace npud::supervisor {
namespace {

namespace fs = std::filesystem;
using RotatingSink = spdlog::sinks::rotating_file_sink_st;

constexpr size_t kRotateAt = size_t{20} << 20U;

absl::Status CheckOwnership(const HostPath& file) {
  Path step = file.local;
  for (Path rest = file.on_host; rest.has_relative_path(); rest = rest.parent_path()) {
    struct stat entry{};
    const bool exists = lstat(step.c_str(), &entry) == 0;
    if (exists && S_ISLNK(entry.st_mode))
      return absl::PermissionDeniedError(step.string() + " is a symlink");
    if (exists && step == file.local && entry.st_uid != geteuid()) {
      return absl::PermissionDeniedError(
          fmt::format("{} belongs to user {}", step.string(), entry.st_uid));
    }
    step = step.parent_path();
  }
  return MakeDirectories(file.local.parent_path(), 0750);
}

void RemoveOldBackups(const Path& file, int max_age_days, int max_backups) {
  const auto oldest = fs::file_time_type::clock::now() - std::chrono::days(max_age_days);
  for (int number = 1; number <= max_backups; ++number) {
    const Path backup = RotatingSink::calc_filename(file, number);
    std::error_code missing;
    if (fs::last_write_time(backup, missing) < oldest && !missing) fs::remove(backup, missing);
  }
}

absl::StatusOr<std::shared_ptr<RotatingSink>> OpenSink(const HostPath& file,
                                                       const Settings& settings) {
  RETURN_IF_ERROR(CheckOwnership(file));
  spdlog::file_event_handlers handlers;
  handlers.after_open = [log = settings.log](const std::string& name, std::FILE* stream) {
    fchmod(fileno(stream), 0640);
    RemoveOldBackups(name, log.max_age_days, log.max_backups);
  };
  try {
    return std::make_shared<RotatingSink>(file.local, kRotateAt, settings.log.max_backups, false,
                                          handlers);
  } catch (const spdlog::spdlog_ex& error) {
    return absl::PermissionDeniedError(error.what());
  }
}

void CopyLines(std::FILE* source, std::FILE* console, const std::shared_ptr<RotatingSink>& file) {
  using ConsoleSink = spdlog::sinks::stdout_sink_base<spdlog::details::console_nullmutex>;
  spdlog::logger both("copy", {std::make_shared<ConsoleSink>(console), file});
  both.set_pattern("%v");
  both.flush_on(spdlog::level::info);
  both.set_error_handler([console, told = false](const std::string& error) mutable {
    if (!std::exchange(told, true)) std::fprintf(console, "npud: %s\n", error.c_str());
  });
  std::array<char, 8192> line{};
  while (std::fgets(line.data(), line.size(), source) != nullptr || errno == EINTR) {
    std::string_view text = line.data();
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (!text.empty()) both.info("{}", text);
    line[0] = '\0';
    errno = 0;
  }
}

}  // namespace

absl::Status LogFile::Start(const Settings& settings) {
  const bool edge = settings.fusion_director && !settings.log.edge_file.empty();
  const HostPath& file = edge ? settings.log.edge_file : settings.log.file;
  if (file.empty()) return absl::OkStatus();
  const auto sink = OpenSink(file, settings);
  if (!sink.ok()) return WithContext(edge ? "log.edgeFile" : "log.file", sink.status());

  // A socket, because unlike a pipe it can be ended while a stuck child still has it open.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoError("cannot make a socket");
  }
  stop_ = Fd(ends[1]);
  console_ = Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  errors_ = Fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(stop_.get(), STDOUT_FILENO);
  dup2(stop_.get(), STDERR_FILENO);
  copier_ = std::thread(CopyLines, fdopen(ends[0], "r"), fdopen(console_.get(), "w"), *sink);
  return absl::OkStatus();
}

LogFile::~LogFile() {
  if (!copier_.joinable()) return;
  dup2(console_.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
  shutdown(stop_.get(), SHUT_WR);
  copier_.join();
}

}  // namespace npud::supervisor
