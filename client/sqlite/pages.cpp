#include "client/sqlite/pages.hpp"

#include "base/error.hpp"

namespace sherd::sqlite {
namespace {

/// Its lowest bit may be set.
constexpr uint32_t wal_magic = 0x377f0682;
constexpr std::string_view database_magic{"SQLite format 3\0", 16};
constexpr size_t database_header_bytes = 100;

}  // namespace

void read_file(sqlite3_file* file, uint64_t offset, MutableBytes out) {
  const int code =
      file->pMethods->xRead(file, out.data(), static_cast<int>(out.size()), static_cast<sqlite3_int64>(offset));
  if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
    throw Error("cannot read the local database: SQLite's error {}", code);
}

uint32_t load_big_endian(const uint8_t* from) { return __builtin_bswap32(load<uint32_t>(from)); }

Wal::Wal(sqlite3_file* file) : file_(file) {
  if (file == nullptr || file->pMethods == nullptr) return;
  std::array<uint8_t, header_bytes> header{};
  read_file(file, 0, header);
  if ((load_big_endian(header.data()) & ~1U) != wal_magic || !is_page_size(load_big_endian(&header[8]))) return;
  page_size_ = load_big_endian(&header[8]);
  salt_ = salt_in(header);
}

uint64_t Wal::offset_of(uint32_t frame) const { return header_bytes + (frame - 1) * (frame_header_bytes + page_size_); }

uint32_t Wal::frame_at(uint64_t offset) const {
  const auto frame = static_cast<uint32_t>((offset - header_bytes) / (frame_header_bytes + page_size_) + 1);
  return page_size_ != 0 && offset_of(frame) == offset ? frame : 0;
}

Wal::Frame Wal::parse_frame(ByteView header) {
  return {load_big_endian(header.data()), load_big_endian(&header[4]) != 0, load<uint64_t>(&header[8])};
}

Wal::Frame Wal::frame(uint32_t number) const {
  std::array<uint8_t, frame_header_bytes> header{};
  read_file(file_, offset_of(number), header);
  return parse_frame(header);
}

void Wal::read_page(uint32_t frame, MutableBytes out) const {
  read_file(file_, offset_of(frame) + frame_header_bytes, out);
}

uint32_t committed_frames(sqlite3_file* database) {
  constexpr int region_bytes = 32768;
  constexpr size_t word = 4;
  volatile void* index = nullptr;
  if (database->pMethods->xShmMap(database, 0, region_bytes, 0, &index) != SQLITE_OK || index == nullptr)
    throw Error("cannot read the index of the write-ahead log");
  return static_cast<volatile uint32_t*>(index)[word];
}

Pages::Pages(sqlite3_file* database, uint32_t page_size, Overlay overlay)
    : database_(database), overlay_(std::move(overlay)), scratch_(overlay_ ? page_size : database_header_bytes) {
  const auto file_bytes = [&] {
    sqlite3_int64 size = 0;
    if (database->pMethods->xFileSize(database, &size) != SQLITE_OK) throw Error("cannot examine the local database");
    return static_cast<uint64_t>(size);
  };
  read(1, scratch_.span());
  const uint8_t* header = scratch_.data();
  const uint32_t stated_size = load_big_endian(header + 16) >> 16;
  const uint32_t size = stated_size == 1 ? 65536 : stated_size;
  if (!text_of(scratch_.view()).starts_with(database_magic) || !is_page_size(size)) {
    if (file_bytes() == 0) return;
    throw Error("the local file is not a plain SQLite database");
  }
  page_size_ = size;
  change_counter_ = load_big_endian(header + 24);
  count_ = load_big_endian(header + 28);
  first_trunk_ = load_big_endian(header + 32);
  // Releases before 3.7 left the count as it was.
  if (count_ == 0 || load_big_endian(header + 92) != change_counter_)
    count_ = static_cast<uint32_t>((file_bytes() + size - 1) / size);
  scratch_.resize(size);
}

void Pages::read(PageNumber number, MutableBytes out) const {
  if (!overlay_ || !overlay_(number, out)) read_file(database_, uint64_t{number - 1} * page_size_, out);
}

uint64_t Pages::hash(PageNumber number) const {
  read(number, scratch_.span());
  return hash_page(number, scratch_.view());
}

bool Pages::is_free(PageNumber number) const {
  if (first_trunk_ == 0 || number == 1 || number > count_) return false;
  if (free_.empty()) {
    free_.resize(size_t{count_} + 1);
    // Counted, since a damaged list may be a ring.
    PageNumber trunk = first_trunk_;
    for (uint32_t trunks = 0; trunk != 0 && trunk <= count_ && trunks < count_; ++trunks) {
      read(trunk, scratch_.span());
      const uint32_t leaves = std::min(load_big_endian(scratch_.data() + 4), page_size_ / 4 - 2);
      for (size_t index = 0; index < leaves; ++index) {
        if (const PageNumber leaf = load_big_endian(scratch_.data() + 8 + 4 * index); leaf <= count_)
          free_[leaf] = true;
      }
      trunk = load_big_endian(scratch_.data());
    }
  }
  return free_[number];
}

}  // namespace sherd::sqlite
