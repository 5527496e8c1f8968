#include "runtime/jit/disk_cache.h"

#include "runtime/support/error.h"
#include "runtime/support/hash.h"

#include <algorithm>
#include <dirent.h>
#include <fcntl.h>
#include <memory>
#include <random>
#include <unistd.h>
#include <vector>

namespace einloom::jit {
namespace {

using runtime::File;

constexpr const char *kSuffix = ".loom";

// Every store lists the folder, which must stay quick beside a compilation.
constexpr size_t kMaxEntries = 8192;

bool isPrivate(const File &file) {
  struct stat status = file.status();
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

// An entry, or a draft of one. The folder may hold other files of the user's.
bool isOurs(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == runtime::kDigestLength &&
         name.substr(runtime::kDigestLength).starts_with(kSuffix);
}

// Unlike std::filesystem, this makes them private from the start.
void makeFolders(const std::string &path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

// No sync is needed: what a power cut leaves fails its checksums.
bool tryWrite(const File &file, std::string_view content) {
  try {
    file.write(content);
    return true;
  } catch (const runtime::Error &) {
    return false;
  }
}

struct Entry {
  std::pair<time_t, long> used;
  uint64_t size;
  std::string name;
};

std::vector<Entry> listEntries(const File &folder) {
  std::vector<Entry> entries;
  std::unique_ptr<DIR, int (*)(DIR *)> listing(
      fdopendir(fcntl(folder.get(), F_DUPFD_CLOEXEC, 0)), closedir);
  while (const dirent *item = listing ? readdir(listing.get()) : nullptr) {
    struct stat status{};
    if (isOurs(item->d_name) &&
        fstatat(folder.get(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         static_cast<uint64_t>(status.st_size),
                         item->d_name});
  }
  return entries;
}

} // namespace

// All else goes through this descriptor, so the folder that was checked is the
// one that is used.
File DiskCache::openFolder() const {
  File folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder && isPrivate(folder) ? std::move(folder) : File();
}

std::optional<runtime::Mapping> DiskCache::find(const std::string &key) const
    try {
  File folder = openFolder();
  if (!folder)
    return std::nullopt;
  File entry(openat(folder.get(), (key + kSuffix).c_str(),
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!entry || !isPrivate(entry) ||
      std::cmp_greater(entry.status().st_size, maxBytes))
    return std::nullopt;
  futimens(entry.get(), nullptr);
  return runtime::Mapping::read(entry);
} catch (const runtime::Error &) {
  return std::nullopt;
}

void DiskCache::store(const std::string &key, std::string_view content) const {
  if (path.empty() || content.size() > maxBytes)
    return;
  makeFolders(path);
  File folder = openFolder();
  if (!folder)
    return;
  std::string name = key + kSuffix;
  std::string draft = runtime::concat(name, '.', std::random_device()());
  File file(openat(folder.get(), draft.c_str(),
                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file)
    return;
  if (!tryWrite(file, content) ||
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) != 0)
    unlinkat(folder.get(), draft.c_str(), 0);
  evict(folder);
}

void DiskCache::evict(const File &folder) const {
  std::vector<Entry> entries = listEntries(folder);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    total += entries[i].size;
    if (total > maxBytes || i >= kMaxEntries)
      unlinkat(folder.get(), entries[i].name.c_str(), 0);
  }
}

} // namespace einloom::jit
