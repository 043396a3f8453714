#include "sidecar/commands/dump_payload.hpp"

#include <isa-l/crc64.h>
#include <lzf.h>

#include <cmath>

#include "sidecar/commands/set_algebra.hpp"

namespace sherd::sidecar {
namespace {

/// Redis 7.0's.
constexpr uint16_t rdb_version = 10;
constexpr size_t footer_bytes = sizeof(uint16_t) + sizeof(uint64_t);
constexpr std::string_view format_error = "ERR Bad data format";

enum class Encoding : uint8_t {
  string = 0,
  list = 1,
  set = 2,
  sorted_set_as_text = 3,
  hash = 4,
  sorted_set = 5,
  list_ziplist = 10,
  intset = 11,
  sorted_set_ziplist = 12,
  hash_ziplist = 13,
  list_of_ziplists = 14,
  hash_listpack = 16,
  sorted_set_listpack = 17,
  list_of_listpacks = 18,
};

/// Redis's has no inversion before or after, and ISA-L's has both.
uint64_t checksum(std::string_view bytes) {
  return ~crc64_jones_refl(UINT64_MAX, bytes_of(bytes).data(), bytes.size());
}

void require(bool condition) {
  if (!condition) refuse(format_error);
}

void append_length(std::string& out, size_t length) {
  if (length < 0x40) return out.push_back(static_cast<char>(length));
  const bool is_short = length < 0x4000;
  out.push_back(static_cast<char>(is_short ? 0x40 | length >> 8 : 0x80));
  for (int shift = is_short ? 0 : 24; shift >= 0; shift -= 8) out.push_back(static_cast<char>(length >> shift));
}

void append_string(std::string& out, std::string_view text) {
  append_length(out, text.size());
  out.append(text);
}

class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  size_t left() const { return rest_.size(); }
  std::string_view take(uint64_t count) {
    require(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  uint8_t byte() { return static_cast<uint8_t>(take(1)[0]); }
  uint64_t big_endian(size_t width, uint64_t high = 0) {
    for (const char part : take(width)) high = high << 8 | static_cast<uint8_t>(part);
    return high;
  }
  uint64_t little_endian(size_t width) { return __builtin_bswap64(big_endian(width)) >> (64 - 8 * width); }
  int64_t integer(size_t width) {
    return static_cast<int64_t>(__builtin_bswap64(big_endian(width))) >> (64 - 8 * width);
  }

  /// Its first byte has been read. Ziplists spell their strings' lengths in the same way.
  uint64_t length(uint8_t first) {
    if (first < 0x80) return big_endian(first >> 6, first & 0x3fU);
    require(first <= 0x81);
    return big_endian(first == 0x80 ? 4 : 8);
  }
  uint64_t length() { return length(byte()); }

 private:
  std::string_view rest_;
};

/// Reads the strings of a value into one flat list, and then pairs them up as its type requires.
class Parser {
 public:
  explicit Parser(std::string_view body) : input_(body) {}

  DumpedValue parse() && {
    const auto encoding = static_cast<Encoding>(input_.byte());
    value_.type = read(encoding);
    const bool paired = value_.type == Type::hash || value_.type == Type::sorted_set;
    require(!strings_.empty() && (!paired || strings_.size() % 2 == 0));
    limit_edits(strings_.size() / (paired ? 2 : 1));
    for (size_t index = 0; index < strings_.size(); index += paired ? 2 : 1) {
      Element element{strings_[index], paired ? strings_[index + 1] : std::string_view()};
      if (value_.type == Type::string || value_.type == Type::list) std::swap(element.name, element.value);
      if (value_.type == Type::sorted_set) element.value = score_in(element.value, encoding == Encoding::sorted_set);
      value_.elements.push_back(element);
    }
    if (paired || value_.type == Type::set) {
      std::ranges::sort(value_.elements, {}, &Element::name);
      require(std::ranges::adjacent_find(value_.elements, {}, &Element::name) == value_.elements.end());
    }
    return std::move(value_);
  }

 private:
  Type read(Encoding encoding) {
    using enum Encoding;
    const auto each = [&](auto read_one) {
      for (uint64_t left = input_.length(); left != 0; --left) read_one();
    };
    const auto each_string_then = [&](auto read_more) { each([&] { add(read_string()), read_more(); }); };
    switch (encoding) {
      case string:
        add(read_string());
        return Type::string;
      case list:
      case set:
        each_string_then([] {});
        return encoding == list ? Type::list : Type::set;
      case hash:
        each_string_then([&] { add(read_string()); });
        return Type::hash;
      case sorted_set:
        each_string_then([&] { add(input_.take(sizeof(double))); });
        return Type::sorted_set;
      case sorted_set_as_text:
        each_string_then([&] { add(read_score_text()); });
        return Type::sorted_set;
      case intset:
        read_intset(Input(read_string()));
        return Type::set;
      case list_ziplist:
      case hash_ziplist:
      case sorted_set_ziplist:
        read_ziplist(Input(read_string()));
        if (encoding == list_ziplist) return Type::list;
        return encoding == hash_ziplist ? Type::hash : Type::sorted_set;
      case hash_listpack:
      case sorted_set_listpack:
        read_listpack(Input(read_string()));
        return encoding == hash_listpack ? Type::hash : Type::sorted_set;
      case list_of_ziplists:
        each([&] { read_ziplist(Input(read_string())); });
        return Type::list;
      case list_of_listpacks:
        each([&] { read_list_node(); });
        return Type::list;
    }
    refuse(format_error);
  }

  void add(std::string_view text) {
    limit_edits(strings_.size() / 2);
    strings_.push_back(text);
  }
  std::string_view spelled(int64_t number) { return value_.decoded.emplace_back(std::to_string(number)); }

  std::string_view score_in(std::string_view text, bool binary) {
    const double score = binary ? Element{{}, text}.score() : loose_double_in(text, format_error).value;
    require(!std::isnan(score));
    return value_.decoded.emplace_back(score_word(score));
  }

  std::string_view read_score_text() {
    constexpr std::array<std::string_view, 3> special{"nan", "inf", "-inf"};
    const uint8_t size = input_.byte();
    return size >= 253 ? special.at(size - 253U) : input_.take(size);
  }

  std::string_view read_string() {
    const uint8_t first = input_.byte();
    if (first < 0xc0) return input_.take(input_.length(first));
    if (first < 0xc3) return spelled(input_.integer(size_t{1} << (first - 0xc0)));
    require(first == 0xc3);
    // LZF's longest copy is 264 bytes, and takes three to say.
    constexpr size_t best_ratio = 88;
    const uint64_t packed_size = input_.length();
    const uint64_t size = input_.length();
    const std::string_view packed = input_.take(packed_size);
    require(size != 0 && size <= best_ratio * packed.size());
    if (size > limits::value_bytes) refuse(long_string_error);
    effort_.spend(size);
    std::string& text = value_.decoded.emplace_back(size, '\0');
    require(lzf_decompress(packed.data(), static_cast<unsigned>(packed.size()), text.data(),
                           static_cast<unsigned>(size)) == size);
    return text;
  }

  void read_intset(Input set) {
    const uint64_t width = set.little_endian(4);
    const uint64_t count = set.little_endian(4);
    require((width == 2 || width == 4 || width == 8) && count * width == set.left());
    while (set.left() != 0) add(spelled(set.integer(width)));
  }

  void read_list_node() {
    constexpr uint64_t plain = 1;
    constexpr uint64_t packed = 2;
    const uint64_t container = input_.length();
    require(container == plain || container == packed);
    container == plain ? add(read_string()) : read_listpack(Input(read_string()));
  }

  /// Both packed forms open with their size and close with 0xff. A count that does not fit 16 bits is given as 0xffff.
  void read_packed(Input& pack, size_t skipped, auto read_entry) {
    const size_t size = pack.left();
    require(pack.little_endian(4) == size);
    pack.take(skipped);
    const uint64_t count = pack.little_endian(2);
    const size_t before = strings_.size();
    for (uint8_t first = pack.byte(); first != 0xff; first = pack.byte()) add(read_entry(first));
    require(pack.left() == 0 && (count == 0xffff || count == strings_.size() - before));
  }

  void read_ziplist(Input pack) {
    read_packed(pack, sizeof(uint32_t), [&](uint8_t previous_size) {
      if (previous_size == 0xfe) pack.take(sizeof(uint32_t));
      const uint8_t kind = pack.byte();
      if (kind <= 0x80) return pack.take(pack.length(kind));
      if (kind > 0xf0 && kind < 0xfe) return spelled(kind - 0xf1);
      if (kind == 0xfe) return spelled(pack.integer(1));
      require(kind >= 0xc0 && (kind & 0x0fU) == 0);
      constexpr std::array<size_t, 4> widths{2, 4, 8, 3};
      return spelled(pack.integer(widths.at((kind >> 4U) - 0xcU)));
    });
  }

  std::string_view read_listpack_entry(Input& pack, uint8_t kind) {
    if (kind < 0x80) return spelled(kind);
    if (kind < 0xc0) return pack.take(kind & 0x3fU);
    if (kind < 0xe0) return spelled(static_cast<int64_t>(pack.big_endian(1, kind) << 51) >> 51);
    if (kind < 0xf0) return pack.take(pack.big_endian(1, kind & 0x0fU));
    if (kind == 0xf0) return pack.take(pack.little_endian(4));
    require(kind <= 0xf4);
    constexpr std::array<size_t, 4> widths{2, 3, 4, 8};
    return spelled(pack.integer(widths.at(kind - 0xf1U)));
  }

  void read_listpack(Input pack) {
    read_packed(pack, 0, [&](uint8_t kind) {
      const size_t before = pack.left() + 1;
      const std::string_view entry = read_listpack_entry(pack, kind);
      // Its size follows, for readers that go backwards, at seven bits to a byte. All but the first step come one
      // early.
      const size_t size = before - pack.left();
      pack.take(size < 128 ? 1 : (std::bit_width(size + 1) + 6) / 7);
      return entry;
    });
  }

  Input input_;
  DumpedValue value_;
  std::vector<std::string_view> strings_;
  Effort effort_;
};

}  // namespace

std::string dump_payload(const Item& item) {
  constexpr std::array encodings{Encoding::string, Encoding::hash, Encoding::list, Encoding::set, Encoding::sorted_set};
  const Type type = item.type();
  std::string payload(1, static_cast<char>(encodings.at(static_cast<size_t>(type))));
  if (type == Type::string) {
    append_string(payload, item.value());
  } else {
    append_length(payload, item.collection().size());
    item.collection().walk(0, [&](const Element& element) {
      if (type != Type::list) append_string(payload, element.name);
      if (type == Type::list || type == Type::hash) append_string(payload, element.value);
      if (type == Type::sorted_set) payload.append(element.value);
      // Past this the reply is refused anyway.
      return payload.size() <= limits::reply_bytes;
    });
  }
  return seal_payload(std::move(payload));
}

std::string seal_payload(std::string body) {
  body.append({static_cast<char>(rdb_version), '\0'});
  body.append(Word(checksum(body)));
  return body;
}

DumpedValue parse_payload(std::string_view payload) {
  constexpr std::string_view error = "ERR DUMP payload version or checksum are wrong";
  if (payload.size() < footer_bytes) refuse(error);
  const size_t body_size = payload.size() - footer_bytes;
  Input footer(payload.substr(body_size));
  if (footer.little_endian(sizeof rdb_version) > rdb_version) refuse(error);
  if (footer.little_endian(sizeof(uint64_t)) != checksum(payload.substr(0, body_size + sizeof rdb_version)))
    refuse(error);
  return Parser(payload.substr(0, body_size)).parse();
}

}  // namespace sherd::sidecar
