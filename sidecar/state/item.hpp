// A key and its value in one allocation. Only its keyspace may change an item, and never its size.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

namespace sherd::sidecar {

class Item {
 public:
  struct Release {
    void operator()(Item* item) const { ::operator delete(item); }
  };
  using Owner = std::unique_ptr<Item, Release>;

  static Owner make(std::string_view key, std::string_view value) {
    Owner item(new (::operator new(sizeof(Item) + key.size() + value.size())) Item(key.size(), value.size()));
    std::copy(value.begin(), value.end(), std::copy(key.begin(), key.end(), reinterpret_cast<char*>(item.get() + 1)));
    return item;
  }

  std::string_view key() const { return {text(), key_size_}; }
  std::string_view value() const { return {text() + key_size_, value_size_}; }

 private:
  friend class Keyspace;

  void overwrite(std::string_view value) {
    std::copy(value.begin(), value.end(), reinterpret_cast<char*>(this + 1) + key_size_);
  }

  Item(size_t key_size, size_t value_size)
      : key_size_(static_cast<uint32_t>(key_size)), value_size_(static_cast<uint32_t>(value_size)) {}
  const char* text() const { return reinterpret_cast<const char*>(this + 1); }

  uint32_t key_size_;
  uint32_t value_size_;
};

}  // namespace sherd::sidecar
