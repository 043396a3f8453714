// The one binary encoding, for messages and records alike.
//
// Integers are little-endian and of fixed width. Byte strings and lists have a 32-bit count in front. A variant is
// one byte of index, then that alternative, so alternatives are only ever added at the end. A struct lists its fields:
//
//   static auto fields(auto& self) { return std::tie(self.first, self.second); }
//
// Decoding never reads past its input and never allocates on a count alone. A failure is sticky: check ok() once.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/bytes.hpp"

namespace sherd {

static_assert(std::endian::native == std::endian::little);

template <typename T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept HasFields = requires(T& value) { T::fields(value); };

template <Scalar T>
T load(const uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <Scalar T>
void store(uint8_t* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

class Writer {
 public:
  explicit Writer(Buffer& out) : out_(out) {}

  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <Scalar T>
  void put(T value) {
    store(out_.extend(sizeof value), value);
  }
  template <HasFields T>
  void put(const T& value) {
    std::apply(*this, T::fields(value));
  }
  void put(ByteView bytes) {
    put_count(bytes.size());
    out_.append(bytes);
  }
  void put(const Bytes& bytes) { put(bytes.view()); }
  void put(const std::string& text) { put(bytes_of(text)); }
  template <size_t N>
  void put(const std::array<uint8_t, N>& bytes) {
    out_.append(ByteView(bytes));
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    put_count(items.size());
    for (const T& item : items) put(item);
  }
  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <typename... Ts>
  void put(const std::variant<Ts...>& value) {
    put(static_cast<uint8_t>(value.index()));
    std::visit(*this, value);
  }
  void put_count(size_t count) {
    SHERD_ASSERT(count <= UINT32_MAX);
    put(static_cast<uint32_t>(count));
  }

  Buffer& out_;
};

class Reader {
 public:
  /// Decoded Bytes are copies.
  explicit Reader(ByteView input) : rest_(input) {}
  /// Decoded Bytes are slices of `input`, which must outlive the reader.
  explicit Reader(const Bytes& input) : rest_(input.view()), source_(&input) {}
  explicit Reader(Bytes&&) = delete;

  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  template <typename T>
  T read() {
    T value{};
    get(value);
    return value;
  }
  ByteView take(size_t count) {
    if (count > rest_.size()) {
      fail();
      return {};
    }
    const ByteView taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  Bytes take_shared(size_t count) {
    const ByteView taken = take(count);
    if (source_ == nullptr || taken.empty()) return Bytes::copy_of(taken);
    return source_->slice(static_cast<size_t>(taken.data() - source_->data()), taken.size());
  }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  /// It fails once the items of its lists take more memory than this. An empty one may be a single byte of input.
  void limit_lists(size_t bytes) { list_bytes_ = bytes; }

  size_t remaining() const { return rest_.size(); }
  bool ok() const { return ok_; }
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  template <Scalar T>
  void get(T& value) {
    const ByteView bytes = take(sizeof value);
    value = bytes.empty() ? T{} : load<T>(bytes.data());
  }
  void get(bool& value) {
    const auto byte = read<uint8_t>();
    if (byte > 1) fail();
    value = byte == 1;
  }
  template <HasFields T>
  void get(T& value) {
    std::apply(*this, T::fields(value));
  }
  void get(ByteView& bytes) { bytes = take(read<uint32_t>()); }
  void get(Bytes& bytes) { bytes = take_shared(read<uint32_t>()); }
  void get(std::string& text) { text = text_of(take(read<uint32_t>())); }
  template <size_t N>
  void get(std::array<uint8_t, N>& bytes) {
    if (const ByteView taken = take(N); !taken.empty()) std::memcpy(bytes.data(), taken.data(), N);
  }
  template <typename T>
  void get(std::vector<T>& items) {
    items.clear();
    for (auto count = read<uint32_t>(); count != 0 && ok_; --count) {
      if (list_bytes_ < sizeof(T)) return fail();
      list_bytes_ -= sizeof(T);
      get(items.emplace_back());
    }
  }
  template <typename T>
  void get(std::optional<T>& value) {
    value.reset();
    if (read<bool>()) get(value.emplace());
  }
  template <typename... Ts>
  void get(std::variant<Ts...>& value) {
    const size_t wanted = read<uint8_t>();
    size_t index = 0;
    if (!((index++ == wanted && (get(value.template emplace<Ts>()), true)) || ...)) fail();
  }

  ByteView rest_;
  const Bytes* source_ = nullptr;
  size_t list_bytes_ = SIZE_MAX;
  bool ok_ = true;
};

template <typename T>
Bytes encode(const T& value) {
  Buffer out;
  Writer{out}(value);
  return Bytes(std::move(out));
}

/// Nothing unless `input` is exactly one T, whose lists take no more than `list_bytes`.
template <typename T, typename Input>
std::optional<T> decode(const Input& input, size_t list_bytes = SIZE_MAX) {
  Reader reader(input);
  reader.limit_lists(list_bytes);
  T value = reader.read<T>();
  if (!reader.finished()) return std::nullopt;
  return value;
}

}  // namespace sherd
