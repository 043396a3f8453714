#include "cli/backup/share_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "cli/staged_folder.hpp"

namespace sherd::cli {

class RunningChecksum {
 public:
  RunningChecksum() { XXH3_64bits_reset(&state_); }
  void add(ByteView bytes) { XXH3_64bits_update(&state_, bytes.data(), bytes.size()); }
  uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

namespace {

using Magic = std::array<uint8_t, 8>;
constexpr Magic magic{'s', 'h', 'e', 'r', 'd', 'b', 'a', 'k'};
constexpr BackupFormat newest_format = BackupFormat::with_partitioned;
constexpr size_t opening_bytes = sizeof magic + sizeof(BackupFormat);
constexpr size_t chunk_bytes = 1 * MiB;
/// A piece's scheme, size and flag, and the length of its share.
constexpr size_t piece_head_bytes = 10;

}  // namespace

ShareFileWriter::ShareFileWriter(const std::filesystem::path& file, std::string shown_as, const BackupLabel& label,
                                 uint8_t x)
    : name_(std::move(shown_as)),
      file_(open(file.c_str(), O_WRONLY | O_CLOEXEC)),
      checksum_(std::make_unique<RunningChecksum>()) {
  if (!file_) throw Error("cannot write {}: {}", name_, describe_errno(errno));
  Writer{pending_}(magic, label.format, label, x);
}

ShareFileWriter::~ShareFileWriter() = default;

void ShareFileWriter::add(const SharedPiece& piece) {
  Writer{pending_}(piece);
  if (pending_.size() >= chunk_bytes) flush();
}

void ShareFileWriter::flush() {
  checksum_->add(pending_.view());
  for (ByteView rest = pending_.view(); !rest.empty();) {
    const ssize_t written = write(file_.get(), rest.data(), rest.size());
    if (written < 0) throw Error("cannot write {}: {}", name_, describe_errno(errno));
    rest = rest.subspan(static_cast<size_t>(written));
  }
  pending_.clear();
}

void ShareFileWriter::finish() {
  flush();
  Writer{pending_}(checksum_->value());
  flush();
  if (fsync(file_.get()) != 0) throw Error("cannot write {}: {}", name_, describe_errno(errno));
  // So that verifying reads what the disk holds.
  posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
}

ShareFileReader::ShareFileReader(std::filesystem::path file)
    : path_(std::move(file)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat facts{};
  if (!file_ || fstat(file_.get(), &facts) != 0)
    throw Error("cannot read {}: {}", path_.string(), describe_errno(errno));
  if (!S_ISREG(facts.st_mode)) throw Error("{} is not a regular file", path_.string());
  const auto size = static_cast<uint64_t>(facts.st_size);
  if (size < opening_bytes + sizeof(uint64_t)) refuse_as_damaged();
  end_ = size - sizeof(uint64_t);

  if (decode<Magic>(take(sizeof magic)) != magic) throw Error("{} is not a file of a Sherd backup", path_.string());
  const auto format = load<BackupFormat>(take(sizeof(BackupFormat)).data());
  if (format < BackupFormat::sealed_only || format > newest_format) {
    throw Error(
        "{} is in backup format {}, and this Sherd reads up to format {}. It is damaged, or needs a newer Sherd",
        path_.string(), static_cast<uint32_t>(format), static_cast<uint32_t>(newest_format));
  }
  check_whole(size);
  label_ = decode<BackupLabel>(take(encode(label_).size())).value();
  label_.format = format;
  x_ = *take(1).data();
  if (x_ == 0 || label_.threshold == 0 || label_.threshold > limits::voters) refuse_as_damaged();
}

void ShareFileReader::refuse_as_damaged() const { throw Error("{} is cut short or damaged", path_.string()); }

Bytes ShareFileReader::read_at(uint64_t offset, size_t count) const {
  Buffer bytes(count);
  for (size_t done = 0; done < count;) {
    const ssize_t got = pread(file_.get(), bytes.data() + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0) throw Error("cannot read {}: {}", path_.string(), describe_errno(errno));
    if (got == 0) refuse_as_damaged();
    done += static_cast<size_t>(got);
  }
  return Bytes(std::move(bytes));
}

Bytes ShareFileReader::take(size_t count) {
  if (count > end_ - offset_) refuse_as_damaged();
  return read_at(std::exchange(offset_, offset_ + count), count);
}

void ShareFileReader::check_whole(uint64_t size) const {
  RunningChecksum checksum;
  for (uint64_t offset = 0; offset < end_; offset += chunk_bytes) {
    StagedFolder::stop_if_interrupted();
    checksum.add(read_at(offset, std::min<uint64_t>(chunk_bytes, end_ - offset)).view());
  }
  if (load<uint64_t>(read_at(end_, size - end_).data()) != checksum.value()) refuse_as_damaged();
}

std::optional<SharedPiece> ShareFileReader::next() {
  if (offset_ == end_) return std::nullopt;
  const Bytes head = take(piece_head_bytes);
  Reader reader(head);
  SharedPiece piece;
  uint32_t share_bytes = 0;
  reader(piece.scheme, piece.secret_bytes, piece.ends_change, share_bytes);
  if (!reader.finished() || (piece.scheme != Scheme::shamir && piece.scheme != Scheme::ssms) ||
      piece.secret_bytes == 0 || piece.secret_bytes > limits::entry_bytes ||
      share_bytes != share_size(piece.scheme, label_.threshold, piece.secret_bytes)) {
    refuse_as_damaged();
  }
  piece.share.bytes = take(share_bytes);
  return piece;
}

}  // namespace sherd::cli
