#include "controlplane/epochs/archive.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace sherd {
namespace {

/// Freeing gigabytes at once stalls the syncs of a file system that discards them.
constexpr Duration pause_per_mebibyte = 4ms;

bool is_segment(const FileInfo& file) { return file.name.starts_with("log-"); }

}  // namespace

Archive::Archive(BlockDevice& folder, Randomness& randomness, const LogSettings& settings)
    : cabinet_(folder),
      randomness_(randomness),
      settings_(settings),
      whole_(cabinet_.shelf("")),
      eraser_(cabinet_.shelf("")) {}

void Archive::resume(const Charter* charter, bool is_member) {
  if (charter != nullptr) adopted_ = ShelfName::of(*charter);
  if (is_member)
    current_ = std::make_unique<Store>(cabinet_.shelf(adopted_ ? adopted_->prefix() : ""), randomness_, settings_);
  holds_earlier_ = std::ranges::any_of(whole_->list(), [&](const FileInfo& file) { return is_earlier(file.name); });
}

bool Archive::is_earlier(const std::string& file) const {
  if (!adopted_) return false;
  const std::optional<ShelfName> shelf = ShelfName::of_file(file);
  if (!shelf) return file.starts_with("log-") || file.starts_with("root-");
  return shelf->epoch <= adopted_->epoch && shelf != adopted_;
}

std::optional<ShelfName> Archive::latest_seed() {
  std::optional<ShelfName> latest;
  for (const FileInfo& file : whole_->list()) {
    const std::optional<ShelfName> shelf = ShelfName::of_file(file.name);
    if (shelf && (!adopted_ || shelf->epoch > adopted_->epoch)) latest = std::max(latest, shelf);
  }
  return latest;
}

void Archive::close(std::unique_ptr<Store>& store) {
  if (store) store->shelf->drain();
  store.reset();
}

std::unique_ptr<Archive::Store> Archive::open_or_format(const Charter& charter, NodeId self) {
  const FolderIdentity identity{charter.cluster, self};
  return open(ShelfName::of(charter).prefix(), &identity);
}

std::unique_ptr<Archive::Store> Archive::open(const std::string& prefix, const FolderIdentity* identity) {
  std::unique_ptr<BlockDevice> shelf = cabinet_.shelf(prefix);
  // With no segment it has stored no entry, and a crash may have cut its formatting short.
  if (const std::vector<FileInfo> files = shelf->list();
      identity != nullptr && std::ranges::none_of(files, is_segment)) {
    for (const FileInfo& file : files) shelf->remove(file.name);
    format_folder(*shelf, *identity);
  }
  return std::make_unique<Store>(std::move(shelf), randomness_, settings_);
}

void Archive::stage(const Charter& draft, NodeId self) {
  drop_staged();
  staged_ = open_or_format(draft, self);
  staged_name_ = ShelfName::of(draft);
}

void Archive::drop_staged() {
  close(staged_);
  for (FileInfo& file : whole_->list()) {
    const std::optional<ShelfName> shelf = ShelfName::of_file(file.name);
    if (shelf && (!adopted_ || shelf->epoch > adopted_->epoch)) doomed_.push_back(std::move(file));
  }
}

void Archive::adopt(const Tenure& tenure, std::optional<NodeId> self) {
  const Charter& charter = tenure.charter.value();
  const ShelfName name = ShelfName::of(charter);
  const bool seeded = staged_ && staged_name_ == name;
  std::unique_ptr<Store> next = self && !seeded ? open_or_format(charter, *self) : nullptr;
  write_tenure(*whole_, tenure);

  close(current_);
  current_ = seeded && self ? std::move(staged_) : std::move(next);
  close(staged_);
  adopted_ = name;
  earlier_doomed_ = false;
  resume(&charter, false);
}

void Archive::erase_earlier() {
  if (!holds_earlier_) return;
  retire_identity(*whole_);
  for (FileInfo& file : whole_->list()) {
    if (is_earlier(file.name)) doomed_.push_back(std::move(file));
  }
  earlier_doomed_ = true;
}

Archive::Store& Archive::open_annex(const std::string& prefix, const FolderIdentity* identity) {
  if (!annexes_.contains(prefix)) annexes_.emplace(prefix, open(prefix, identity));
  return *annexes_.at(prefix);
}

void Archive::close_annexes_but(const std::string& prefix, std::string_view family) {
  for (auto& [name, store] : annexes_) {
    if (name != prefix && name.starts_with(family)) close(store);
  }
  std::erase_if(annexes_, [](const auto& annex) { return !annex.second; });
}

void Archive::erase_annex(const std::string& prefix) {
  SHERD_ASSERT(!annexes_.contains(prefix));
  for (FileInfo& file : whole_->list()) {
    if (file.name.starts_with(prefix)) doomed_.push_back(std::move(file));
  }
  erases_annexes_ = true;
}

bool Archive::erase(Instant now) {
  if (erasing_) {
    const std::optional<DiskOperation> removal = eraser_->poll();
    if (!removal) return false;
    eraser_->require_success(*removal);
    erasing_ = false;
    return true;
  }
  if (doomed_.empty()) {
    if (erases_annexes_) erases_annexes_ = false;
    if (!std::exchange(earlier_doomed_, false)) return false;
    holds_earlier_ = false;
    log::info("the sealed log's shares of earlier epochs are erased");
    return true;
  }
  if (now < erase_at_) return false;
  erase_at_ = now + pause_per_mebibyte * (doomed_.front().bytes / MiB);
  eraser_->submit(DiskOperation::remove(std::move(doomed_.front().name)));
  doomed_.pop_front();
  erasing_ = true;
  return true;
}

bool Archive::poll(Instant now) {
  bool worked = current_ && current_->log.poll(now);
  worked |= staged_ && staged_->log.poll(now);
  for (const auto& [prefix, annex] : annexes_) worked |= annex->log.poll(now);
  worked |= erase(now);
  return worked || cabinet_.has_undelivered();
}

Instant Archive::deadline() const {
  Instant earliest = std::min({current_ ? current_->log.deadline() : never, staged_ ? staged_->log.deadline() : never,
                               doomed_.empty() || erasing_ ? never : erase_at_});
  for (const auto& [prefix, annex] : annexes_) earliest = std::min(earliest, annex->log.deadline());
  return earliest;
}

}  // namespace sherd
