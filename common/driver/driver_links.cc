#include "common/driver/driver_links.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>

#include <map>

#include "common/driver/account.h"
#include "common/driver/library.h"

namespace npud {
namespace {

constexpr const char* kDcmi = "libdcmi.so";
// liburma loads its providers from this folder beside it.
constexpr std::string_view kUrmaProviders = "urma";

struct Folder {
  Path on_host;
  // Whatever it holds is the driver's, and may be needed.
  bool of_driver = false;
};

std::vector<Folder> FoldersToSearch(const DriverPaths& paths, const Path& driver) {
  std::vector<Folder> folders;
  folders.reserve(paths.library_path.size());
  for (const Path& folder : paths.library_path) folders.push_back({folder});
  for (const char* folder : {"lib64", "lib64/driver", "lib64/common", "lib64/inner"}) {
    folders.push_back({driver / folder, true});
  }
  // The second is an Atlas 500's. The last has an A5's UMDK libraries, and a 310B's driver.
  folders.insert(folders.end(),
                 {{"/usr/local/dcmi"}, {"/home/data/miniD/driver/lib64"}, {"/usr/lib64"}});
  return folders;
}

absl::Status CheckInstalled(const HostFiles& files, std::span<const Folder> folders) {
  std::vector<std::string> searched;
  for (const Folder& folder : folders) {
    if (files.Has(folder.on_host / kDcmi)) return absl::OkStatus();
    searched.push_back(folder.on_host);
  }
  return absl::NotFoundError(
      fmt::format("{} is in none of {} (see driver.directory)", kDcmi, fmt::join(searched, ", ")));
}

// The installer gives some libraries to the user that it is told, by default HwHiAiUser.
std::optional<uid_t> DriverUser(const HostFiles& files) {
  const std::string name = files.InstallRecord("UserName");
  const std::optional<Account> account =
      FindAccount(name.empty() ? "HwHiAiUser" : name, files.Read("/etc/passwd"), "");
  return account ? std::optional(account->user) : std::nullopt;
}

Path OwnLibraryFolder() {
  Dl_info libc{};
  dladdr(gnu_get_libc_version(), &libc);
  return Path(libc.dli_fname).parent_path();
}

using Libraries = std::map<std::string, Path>;

absl::StatusOr<Path> TrustedLibrary(const Path& file, std::optional<uid_t> user) {
  if (file.filename() == kUrmaProviders) {
    for (const std::string& name : NamesIn(file)) {
      absl::Status provider = TrustedFile(file / name, user).status();
      if (absl::IsPermissionDenied(provider)) return provider;
    }
  }
  return TrustedFile(file, user);
}

// Adds the folder's trusted libraries, but none that is `known` or that npud has itself. Returns
// the refusal of one that the driver cannot do without.
absl::Status AddLibraries(const HostFiles& files, const Folder& folder, Libraries& known) {
  const absl::StatusOr<Path> found = files.Find(folder.on_host);
  if (!found.ok()) return absl::OkStatus();
  const std::optional<uid_t> user = DriverUser(files);
  const Path own = OwnLibraryFolder();
  // Whoever may write the folder chooses where its symlinks lead.
  const absl::Status trusted = TrustedFile(*found, user).status();
  absl::Status refusal;
  for (const std::string& name : NamesIn(*found)) {
    const bool wanted = name.find(".so") != std::string::npos || name == kUrmaProviders;
    if (!wanted || known.contains(name) || Exists(own / name)) continue;
    absl::StatusOr<Path> file = files.Find(folder.on_host / name);
    if (!file.ok()) continue;
    file = trusted.ok() ? TrustedLibrary(*file, user) : trusted;
    if (file.ok()) known[name] = *file;
    if (folder.of_driver || name == kDcmi) refusal.Update(file.status());
  }
  return refusal;
}

// By name, the first trusted one of each.
absl::StatusOr<Libraries> FindLibraries(const HostFiles& files, std::span<const Folder> folders) {
  Libraries libraries;
  absl::Status refusal;
  for (const Folder& folder : folders) {
    const absl::Status added = AddLibraries(files, folder, libraries);
    if (folder.of_driver) RETURN_IF_ERROR(added);
    refusal.Update(added);
  }
  if (!libraries.contains(kDcmi)) RETURN_IF_ERROR(refusal);
  return libraries;
}

}  // namespace

absl::Status LinkDriver(const DriverPaths& paths) {
  const Path driver = paths.files.DriverDirectory();
  const std::vector<Folder> folders = FoldersToSearch(paths, driver);
  RETURN_IF_ERROR(CheckInstalled(paths.files, folders));
  ASSIGN_OR_RETURN(auto libraries, FindLibraries(paths.files, folders));

  const Path& links = paths.library_folders.front();
  RETURN_IF_ERROR(MakeDirectories(links));
  for (const std::string& name : NamesIn(links)) {
    // What is no link, the operator has mounted here, and it stays.
    std::error_code error;
    if (!is_symlink(links / name, error)) {
      libraries.erase(name);
    } else if (!libraries.contains(name)) {
      RETURN_IF_ERROR(RemoveAll(links / name));
    }
  }
  for (const auto& [name, file] : libraries) RETURN_IF_ERROR(SetLink(links / name, file));
  for (const char* part : {"tools", "topo"}) {
    // One that is missing may be on its way, if the installer is at work.
    const Path expected = paths.files.Find(driver).value_or(driver) / part;
    RETURN_IF_ERROR(
        SetLink(paths.driver / part, paths.files.Find(driver / part).value_or(expected)));
  }
  return absl::OkStatus();
}

}  // namespace npud
