// A key in one allocation with its string, or with the pointer to its collection. Only its database may change an item.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "sidecar/state/collection.hpp"

namespace sherd::sidecar {

/// Milliseconds of Unix time.
using UnixTime = int64_t;
inline constexpr UnixTime no_expiry = 0;

class Item {
 public:
  struct Release {
    void operator()(Item* item) const {
      if (item->type() != Type::string) delete item->pointer();
      ::operator delete(item);
    }
  };
  using Owner = std::unique_ptr<Item, Release>;

  static Owner make(std::string_view key, std::string_view value) {
    Owner item = allocate(key, Type::string, value.size(), value.size());
    std::ranges::copy(value, item->value_bytes());
    return item;
  }
  static Owner make(std::string_view key, std::unique_ptr<Collection> collection) {
    Owner item = allocate(key, collection->type(), 0, sizeof(uintptr_t));
    item->point_to(collection.release());
    return item;
  }

  std::string_view key() const { return {text(), key_size_}; }
  Type type() const { return static_cast<Type>(type_); }
  /// Empty unless it is a string.
  std::string_view value() const { return {text() + key_size_, value_size_}; }
  /// Never empty.
  const Collection& collection() const {
    SHERD_ASSERT(type() != Type::string);
    return *pointer();
  }
  /// The key is gone once the time is past this.
  UnixTime expires_at() const { return expires_at_; }

  // For an item that is in no database.
  std::unique_ptr<Collection> take_collection() {
    std::unique_ptr<Collection> taken(pointer());
    point_to(nullptr);
    return taken;
  }
  void give_back(std::unique_ptr<Collection> collection) { point_to(collection.release()); }
  bool holds_collection() const { return type() != Type::string && pointer() != nullptr; }

 private:
  friend class Database;

  /// A string that has grown once has room for this much, so that growing it bit by bit copies it only now and then.
  static size_t room_for(size_t size) {
    const size_t step = std::max<size_t>(16, std::bit_floor(size) / 4);
    return (size + step - 1) / step * step;
  }
  size_t room() const { return roomy_ != 0 ? room_for(value_size_) : value_size_; }

  static Owner allocate(std::string_view key, Type type, size_t value_size, size_t room) {
    Owner item(new (::operator new(sizeof(Item) + key.size() + room)) Item(key.size(), type, value_size));
    std::ranges::copy(key, reinterpret_cast<char*>(item.get() + 1));
    return item;
  }
  Item(size_t key_size, Type type, size_t value_size)
      : key_size_(static_cast<uint32_t>(key_size)),
        type_(static_cast<uint8_t>(type)),
        value_size_(static_cast<uint32_t>(value_size)) {}

  const char* text() const { return reinterpret_cast<const char*>(this + 1); }
  char* value_bytes() { return reinterpret_cast<char*>(this + 1) + key_size_; }
  Collection* pointer() const {
    return std::bit_cast<Collection*>(load<uintptr_t>(reinterpret_cast<const uint8_t*>(text()) + key_size_));
  }
  void point_to(Collection* collection) {
    store(reinterpret_cast<uint8_t*>(value_bytes()), std::bit_cast<uintptr_t>(collection));
  }

  uint32_t key_size_ : 28;
  uint32_t type_ : 3;
  uint32_t roomy_ : 1 = 0;
  uint32_t value_size_;
  UnixTime expires_at_ = no_expiry;
};

}  // namespace sherd::sidecar
