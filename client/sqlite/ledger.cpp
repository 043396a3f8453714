#include "client/sqlite/ledger.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/randomness.hpp"

namespace sherd::sqlite {
namespace {

constexpr std::array<char, 8> magic{'s', 'h', 'e', 'r', 'd', 's', 'q', 'l'};
constexpr uint32_t version = 1;
/// The file's parts are multiples of this, which suits any size of memory page.
constexpr size_t step_bytes = 64 * KiB;
static_assert(sizeof(LedgerHeader) <= step_bytes);

flock byte_lock(auto which, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(which), .l_len = 1};
}

void set_lock(const PlainFile& file, flock lock) {
  if (TEMP_FAILURE_RETRY(fcntl(file.descriptor(), F_OFD_SETLKW, &lock)) != 0) file.fail("lock");
}

DeviceAndInode identity_of(const PlainFile& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) return {};
  return {status.st_dev, status.st_ino};
}

}  // namespace

Ledger::Guard::Guard(Ledger& ledger, Lock lock)
    : ledger_(ledger), lock_(lock), thread_(ledger.mutexes_[static_cast<size_t>(lock)]) {
  set_lock(ledger_.locks_, byte_lock(lock_, F_WRLCK));
}

Ledger::Guard::~Guard() {
  flock lock = byte_lock(lock_, F_UNLCK);
  fcntl(ledger_.locks_.descriptor(), F_OFD_SETLK, &lock);
}

Ledger::Mapping::~Mapping() {
  if (start != nullptr) munmap(start, size);
}

void Ledger::Mapping::map(const PlainFile& file, size_t offset, size_t bytes) {
  // With a hole in it, a full disk would be a SIGBUS.
  errno = posix_fallocate(file.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(bytes));
  if (errno != 0) file.fail("extend");
  void* mapped =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), static_cast<off_t>(offset));
  if (mapped == MAP_FAILED) file.fail("map");
  if (start != nullptr) munmap(start, size);
  start = mapped;
  size = bytes;
}

Ledger::Ledger(const std::filesystem::path& database)
    : file_(database.string().append(suffix), O_RDWR | O_CREAT, permissions_like(database)),
      locks_(database.string().append(suffix), O_RDWR),
      identity_(identity_of(file_)),
      own_path_(fmt::format("/proc/self/fd/{}", file_.descriptor())) {
  header_.map(file_, 0, step_bytes);
  const Guard guard(*this, Lock::start);
  if ((*this)->magic != magic || (*this)->current_link > 1) reset("");
  if ((*this)->version > version)
    throw Error("{}{} is in format {}, and this release reads up to {}. Upgrade Sherd", database.string(), suffix,
                (*this)->version, version);
}

void Ledger::reset(const std::string& name) {
  LedgerHeader& header = *new (header_.start) LedgerHeader{};
  header.name.set(name);
  header.author = SystemRandomness().draw<uint64_t>();
  header.version = version;
  header.magic = magic;
}

std::span<uint64_t> Ledger::hashes(PageNumber last) {
  const size_t count = size_t{last} + 1;
  if (const size_t bytes = count * sizeof(uint64_t); bytes > hashes_.size)
    hashes_.map(file_, step_bytes, (bytes / step_bytes + 1) * step_bytes);
  return {static_cast<uint64_t*>(hashes_.start), count};
}

void Ledger::save(const Link& link) {
  const uint32_t other = 1 - (*this)->current_link;
  (*this)->links[other] = link;
  (*this)->current_link = other;
}

void Ledger::halt(std::string_view cause) {
  (*this)->halt_cause.set(cause);
  (*this)->halted = true;
  throw Error("{}", cause);
}

void Ledger::require_running() const {
  if ((*this)->halted) throw Error("{}", (*this)->halt_cause.get());
}

void Ledger::take_role(Role role) { set_lock(file_, byte_lock(role, F_RDLCK)); }

bool Ledger::another_has(Role role) const {
  flock lock = byte_lock(role, F_WRLCK);
  if (fcntl(file_.descriptor(), F_OFD_GETLK, &lock) != 0) file_.fail("examine the locks of");
  return lock.l_type != F_UNLCK;
}

bool Ledger::is_open() const { return identity_of(file_) == identity_ && identity_of(locks_) == identity_; }

void Ledger::after_fork() {
  for (std::mutex& mutex : mutexes_) new (&mutex) std::mutex;
  if (!is_open()) return;
  const Descriptor own(open(own_path_.c_str(), O_RDWR | O_CLOEXEC));
  // Without a file of its own, the child must fail to lock.
  const Descriptor useless(own ? -1 : open("/", O_PATH | O_CLOEXEC));
  dup3(own ? own.get() : useless.get(), locks_.descriptor(), O_CLOEXEC);
}

}  // namespace sherd::sqlite
