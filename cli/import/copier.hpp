// Copies one database, a page of keys at a time. A collection is built in pieces under a draft name and then renamed,
// so a key in the cluster is whole, with its expiry, or is as it was before.
#pragma once

#include <set>

#include "cli/import/source.hpp"
#include "cli/import/target.hpp"

namespace sherd::cli::importing {

inline constexpr std::string_view draft_prefix = "sherd-import:";

struct Tally {
  uint64_t copied = 0;
  uint64_t kept = 0;
  /// Removed from the source, or expired, between its listing and its copy.
  uint64_t vanished = 0;
  uint64_t left_out = 0;
  /// The first of those.
  std::vector<Fact> reasons;

  /// Says so on stderr.
  void leave_out(uint32_t database, std::string_view key, const std::string& why);
};

class Copier {
 public:
  /// With no `target`, the cluster has no such database, and every key is left out.
  Copier(Source& source, Target* target, uint32_t database, Existing existing, Tally& tally);

  /// If it throws, it has first tried to remove its drafts.
  void copy(const std::function<void()>& after_each_page);

 private:
  struct Key;
  using KeyPointer = std::shared_ptr<Key>;
  using Keys = std::vector<KeyPointer>;

  Keys survey(std::vector<Reply>& names);
  void measure(const Keys& keys);
  void copy_page(const Keys& keys);
  void copy_together(std::span<const KeyPointer> keys);
  void request_piece(const Key& key);
  void write_string(const KeyPointer& key, const Reply& value);
  void write_piece(const KeyPointer& key, const Reply& piece);
  void write_elements(const KeyPointer& key, const std::vector<Reply>& elements);
  void copy_rest(const KeyPointer& key);
  void publish(const KeyPointer& key);
  void rename_draft(const KeyPointer& key);
  void on_placed(const Key& key, bool placed);
  void discard_draft(const Key& key);

  Source& source_;
  Target* target_;
  uint32_t database_;
  Existing existing_;
  Tally& tally_;
  /// Before 7.0, Redis tells only how long a key has left.
  bool tells_expiry_times_ = false;
  std::string draft_stem_;
  uint64_t drafts_made_ = 0;
  std::set<std::string> drafts_;
};

}  // namespace sherd::cli::importing
