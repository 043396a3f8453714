#include "client/sqlite/record.hpp"

#include <xxhash.h>

#include <chrono>

#include "base/error.hpp"

namespace sherd::sqlite {
namespace {

constexpr size_t header_bytes = 1 + 4 * sizeof(uint64_t) + 4 * sizeof(uint32_t);
/// Runs are counted in these, which is also what it costs to start a new one twice over.
constexpr size_t word_bytes = 8;

Error damaged() { return Error("the stream holds a record that is not of a SQLite database, or is damaged"); }

RecordHeader take_header(Reader& reader) {
  const auto version = reader.read<uint8_t>();
  if (version > record_version)
    throw Error("the stream holds a record in format {}, and this release reads up to {}. Upgrade Sherd", version,
                record_version);
  const auto header = reader.read<RecordHeader>();
  if (!reader.ok() || version == 0 || !is_page_size(header.page_size) || header.index >= header.count) throw damaged();
  return header;
}

}  // namespace

uint64_t hash_page(PageNumber number, ByteView page) {
  return XXH3_64bits_withSeed(page.data(), page.size(), number) & ~uint64_t{1};
}

bool is_page_size(uint32_t size) { return size >= 512 && size <= 65536 && std::has_single_bit(size); }

uint64_t unix_ms_now() {
  return static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

void RecordBuilder::clear() { bytes_.resize(header_bytes); }

void RecordBuilder::add(PageNumber number, ByteView page, ByteView former) {
  const size_t words = page.size() / word_bytes;
  const auto differs = [&](size_t word) {
    const size_t at = word * word_bytes;
    return load<uint64_t>(&page[at]) != (former.empty() ? 0 : load<uint64_t>(&former[at]));
  };
  Writer write(bytes_);
  write(number, former.empty(), uint16_t{0});
  const size_t runs_at = bytes_.size() - sizeof(uint16_t);
  uint16_t runs = 0;
  for (size_t word = 0; word < words; ++word) {
    if (!differs(word)) continue;
    const size_t first = word;
    while (word < words && differs(word)) ++word;
    write(static_cast<uint16_t>(first), static_cast<uint16_t>(word - first));
    bytes_.append(page.subspan(first * word_bytes, (word - first) * word_bytes));
    ++runs;
  }
  store(bytes_.data() + runs_at, runs);
}

ByteView RecordBuilder::finish(const RecordHeader& header) {
  Buffer front;
  Writer{front}(record_version, header);
  SHERD_ASSERT(front.size() == header_bytes);
  std::memcpy(bytes_.data(), front.data(), header_bytes);
  return bytes_.view();
}

RecordHeader read_header(ByteView record) {
  Reader reader(record);
  return take_header(reader);
}

void apply_record(ByteView record, const PageAccess& fetch, const PageAccess& put) {
  Reader reader(record);
  const RecordHeader header = take_header(reader);
  Buffer page(header.page_size);
  while (reader.remaining() != 0) {
    const auto number = reader.read<PageNumber>();
    if (number == 0 || number > header.page_count) throw damaged();
    if (reader.read<bool>()) {
      std::memset(page.data(), 0, page.size());
    } else {
      fetch(number, page.span());
    }
    for (auto runs = reader.read<uint16_t>(); runs != 0; --runs) {
      const size_t at = reader.read<uint16_t>() * word_bytes;
      const ByteView run = reader.take(reader.read<uint16_t>() * word_bytes);
      if (run.empty() || at + run.size() > page.size()) throw damaged();
      std::memcpy(page.data() + at, run.data(), run.size());
    }
    if (!reader.ok()) throw damaged();
    put(number, page.span());
  }
}

}  // namespace sherd::sqlite
