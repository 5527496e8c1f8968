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

// Every store lists the folder, which must stay quick beside a compilation.
constexpr size_t kMaxEntries = 8192;

bool isPrivate(const File &file) {
  struct stat status = file.status();
  return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

// An entry, or a draft of one. The folder may hold other files of the user's.
bool isOurs(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == runtime::kDigestLength &&
         name.substr(runtime::kDigestLength).starts_with(kEntrySuffix);
}

// Unlike std::filesystem, this makes them private from the start.
void makeFolders(const std::string &path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

// Gives `content` a name in `folder`, or failing that a copy of it. No sync is
// needed: what a power cut leaves fails its checksums.
File place(const File &content, const File &folder, const char *name) try {
  std::string self = runtime::concat("/proc/self/fd/", content.get());
  if (linkat(AT_FDCWD, self.c_str(), folder.get(), name, AT_SYMLINK_FOLLOW) ==
      0)
    return File(fcntl(content.get(), F_DUPFD_CLOEXEC, 0));
  File copy(openat(folder.get(), name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                   S_IRUSR | S_IWUSR));
  if (copy)
    copy.write(runtime::Mapping::map(content).bytes());
  return copy;
} catch (const runtime::Error &) {
  return {};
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

File DiskCache::find(const std::string &name) const {
  File folder = openFolder();
  File entry(openat(folder.get(), name.c_str(),
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!entry || !isPrivate(entry) ||
      std::cmp_greater(entry.status().st_size, maxBytes))
    return {};
  futimens(entry.get(), nullptr);
  return entry;
}

File DiskCache::unnamedFile() const {
  makeFolders(path);
  return File(openat(openFolder().get(), ".", O_RDWR | O_TMPFILE | O_CLOEXEC,
                     S_IRUSR | S_IWUSR));
}

File DiskCache::store(const std::string &name, const File &content) const {
  if (std::cmp_greater(content.status().st_size, maxBytes))
    return {};
  makeFolders(path);
  File folder = openFolder();
  if (!folder)
    return {};
  std::string draft = runtime::concat(name, '.', std::random_device()());
  File entry = place(content, folder, draft.c_str());
  if (!entry ||
      renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) != 0)
    unlinkat(folder.get(), draft.c_str(), 0);
  evict(folder);
  return entry;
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
