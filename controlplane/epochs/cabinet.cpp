#include "controlplane/epochs/cabinet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/codec.hpp"

namespace sherd {
namespace {

/// An operation's tag has its shelf's number above these.
constexpr unsigned own_tag_bits = 8;

}  // namespace

std::string ShelfName::prefix() const { return fmt::format("e{}-{}.", epoch.value, to_hex(encode(seed).view())); }

std::optional<ShelfName> ShelfName::of_file(std::string_view file) {
  const size_t dash = file.find('-');
  const size_t dot = file.find('.');
  if (!file.starts_with('e') || dot == std::string_view::npos || dash > dot) return std::nullopt;
  ShelfName name;
  std::from_chars(file.data() + 1, file.data() + dash, name.epoch.value);
  std::vector<uint8_t> seed((dot - dash) / 2);
  if (!from_hex(file.substr(dash + 1, dot - dash - 1), seed)) return std::nullopt;
  name.seed = decode<SeedId>(ByteView(seed)).value_or(SeedId{});
  return file.starts_with(name.prefix()) ? std::optional(name) : std::nullopt;
}

class Cabinet::Shelf final : public BlockDevice {
 public:
  Shelf(Cabinet& cabinet, std::string prefix)
      : cabinet_(cabinet), prefix_(std::move(prefix)), number_(cabinet.shelves_made_++) {
    cabinet_.shelves_[number_] = this;
  }
  ~Shelf() override { cabinet_.shelves_.erase(number_); }

  std::string location() const override { return cabinet_.folder_.location(); }
  std::string path_of(const std::string& file) const override { return cabinet_.folder_.path_of(prefix_ + file); }

  std::vector<FileInfo> list() override {
    std::vector<FileInfo> files = cabinet_.folder_.list();
    std::erase_if(files, [&](const FileInfo& file) { return !file.name.starts_with(prefix_); });
    for (FileInfo& file : files) file.name.erase(0, prefix_.size());
    return files;
  }

  void remove(const std::string& file) override { cabinet_.folder_.remove(prefix_ + file); }

  void submit(DiskOperation operation) override {
    SHERD_ASSERT(outstanding_ < most_pending && operation.tag >> own_tag_bits == 0);
    ++outstanding_;
    operation.file.insert(0, prefix_);
    if (!operation.new_name.empty()) operation.new_name.insert(0, prefix_);
    operation.tag |= number_ << own_tag_bits;
    cabinet_.waiting_.push_back(std::move(operation));
    cabinet_.submit_waiting();
  }

  std::optional<DiskOperation> poll() override { return next(&BlockDevice::poll); }
  std::optional<DiskOperation> wait() override { return next(&BlockDevice::wait); }

  bool has_undelivered() const { return !completed_.empty(); }
  void take(DiskOperation operation) {
    operation.file.erase(0, prefix_.size());
    operation.new_name.erase(0, prefix_.size());
    operation.tag ^= number_ << own_tag_bits;
    completed_.push_back(std::move(operation));
  }

 private:
  std::optional<DiskOperation> next(std::optional<DiskOperation> (BlockDevice::*fetch)()) {
    if (outstanding_ == 0) return std::nullopt;
    while (completed_.empty()) {
      std::optional<DiskOperation> anyones = (cabinet_.folder_.*fetch)();
      if (!anyones) return std::nullopt;
      cabinet_.deliver(std::move(*anyones));
    }
    DiskOperation own = std::move(completed_.front());
    completed_.pop_front();
    --outstanding_;
    return own;
  }

  Cabinet& cabinet_;
  std::string prefix_;
  uint32_t number_;
  size_t outstanding_ = 0;
  std::deque<DiskOperation> completed_;
};

std::unique_ptr<BlockDevice> Cabinet::shelf(std::string prefix) {
  return std::make_unique<Shelf>(*this, std::move(prefix));
}

bool Cabinet::has_undelivered() const {
  return std::ranges::any_of(shelves_, [](const auto& shelf) { return shelf.second->has_undelivered(); });
}

void Cabinet::submit_waiting() {
  for (; !waiting_.empty() && pending_ < BlockDevice::most_pending; waiting_.pop_front()) {
    ++pending_;
    folder_.submit(std::move(waiting_.front()));
  }
}

void Cabinet::deliver(DiskOperation completed) {
  --pending_;
  submit_waiting();
  const auto owner = shelves_.find(completed.tag >> own_tag_bits);
  if (owner != shelves_.end()) owner->second->take(std::move(completed));
}

}  // namespace sherd
