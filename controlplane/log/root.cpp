#include "controlplane/log/root.hpp"

#include <algorithm>
#include <array>
#include <variant>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "controlplane/log/disk_user.hpp"

namespace sherd {
namespace {

constexpr std::array<const char*, 2> copy_names{"root-a", "root-b"};
constexpr size_t root_file_bytes = 64 * KiB;

/// A longer summary is left out. Its batch is long too, so the copies at its two ends are far apart.
constexpr size_t most_spans = 256;

struct LogFact {
  LogId log;
  LogFacts facts;
  static auto fields(auto& self) { return std::tie(self.log, self.facts); }
};

struct Counts {
  uint64_t entries_dropped = 0;
  uint64_t changes = 0;
  static auto fields(auto& self) { return std::tie(self.entries_dropped, self.changes); }
};

/// On disk the root is a list of these, so that a new kind of fact changes none of the others.
using Fact = std::variant<Summary, SegmentRange, LogFact, Counts, std::string>;

Bytes encode_facts(const RootFacts& facts) {
  Summary reached = facts.reached;
  if (reached.spans.size() > most_spans) reached.spans.clear();
  std::vector<Fact> list{std::move(reached), Counts{facts.entries_dropped, facts.changes}};
  list.insert(list.end(), facts.segments.begin(), facts.segments.end());
  for (const auto& [log, known] : facts.logs) list.emplace_back(LogFact{log, known});
  if (facts.condemned) list.emplace_back(*facts.condemned);
  return encode(list);
}

std::optional<RootFacts> decode_facts(const Bytes& content) {
  const auto list = decode<std::vector<Fact>>(content);
  if (!list) return std::nullopt;
  RootFacts facts;
  for (const Fact& fact : *list) {
    std::visit(Overloaded{[&](const Summary& reached) { facts.reached = reached; },
                          [&](const SegmentRange& range) { facts.segments.push_back(range); },
                          [&](const LogFact& log) { facts.logs[log.log] = log.facts; },
                          [&](const Counts& counts) {
                            facts.entries_dropped = counts.entries_dropped;
                            facts.changes = counts.changes;
                          },
                          [&](const std::string& reason) { facts.condemned = reason; }},
               fact);
  }
  uint32_t last = facts.first_segment() - 1;
  for (const SegmentRange& range : facts.segments) {
    const bool in_order = range.first != 0 && range.first == last + 1 && range.first <= range.last;
    const bool sized = range.bytes >= least_segment_bytes && range.bytes <= greatest_segment_bytes;
    if (!in_order || !sized || range.bytes % block_bytes != 0) return std::nullopt;
    if (range.last > greatest_segment_number) return std::nullopt;
    last = range.last;
  }
  if (!facts.reached.well_formed() || facts.reached.end.segment > last) return std::nullopt;
  if (!std::ranges::all_of(facts.logs, [](const auto& log) { return log.second.well_formed(); })) return std::nullopt;
  return facts;
}

bool newer(const Document& one, const Document& other) {
  // Within a run the copies are at most one revision apart, which holds across the serial's wrapping too.
  return one.run != other.run ? one.run > other.run : static_cast<int32_t>(one.serial - other.serial) > 0;
}

}  // namespace

uint32_t RootFacts::segment_bytes(uint32_t segment) const {
  const auto range = std::ranges::lower_bound(segments, segment, {}, &SegmentRange::last);
  return range != segments.end() && range->first <= segment ? range->bytes : 0;
}

void RootFacts::add_segment(uint32_t bytes) {
  const uint32_t segment = last_segment() + 1;
  if (segments.empty() || segments.back().bytes != bytes) segments.push_back({segment, segment, bytes});
  segments.back().last = segment;
}

void RootFacts::drop_first_segment() {
  SHERD_ASSERT(first_segment() < last_segment());
  if (segments.front().first++ == segments.front().last) segments.erase(segments.begin());
}

void Root::format(BlockDevice& device, const SectorChecksum& checksum) {
  const Document empty{.content = encode_facts({})};
  for (const char* name : copy_names) {
    device.perform(DiskOperation::create(name, root_file_bytes));
    device.perform(DiskOperation::write(name, 0, seal_document(empty, checksum, 0)));
  }
}

Root::Root(BlockDevice& device, const SectorChecksum& checksum) : device_(device), checksum_(checksum) {
  const std::vector<FileInfo> files = device_.list();
  std::array<std::optional<Document>, 2> copies;
  for (size_t copy = 0; copy < copies.size(); ++copy) {
    const auto file = std::ranges::find(files, copy_names[copy], &FileInfo::name);
    if (file == files.end() || file->bytes < root_file_bytes) {
      to_create_.emplace_back(copy_names[copy]);
      continue;
    }
    copies[copy] = read_document(device_, file->name, 0, root_file_bytes, checksum_);
  }
  if (!copies[0] && !copies[1]) {
    throw Error(
        "{} and {} are both missing or damaged at offset 0, so this node no longer knows what it promised and must "
        "not vote; keep it stopped and run the cluster on its other nodes",
        device_.path_of(copy_names[0]), copy_names[1]);
  }
  const size_t chosen = !copies[1] || (copies[0] && newer(*copies[0], *copies[1])) ? 0 : 1;
  first_copy_ = 1 - chosen;
  if (!copies[first_copy_]) {
    log::warning("{} is missing or damaged; using {}", device_.path_of(copy_names[first_copy_]), copy_names[chosen]);
  }
  std::optional<RootFacts> facts = decode_facts(copies[chosen]->content);
  if (!facts) {
    throw Error("{} holds facts that this version of Sherd does not know; run the version that wrote it",
                device_.path_of(copy_names[chosen]));
  }
  facts_ = std::move(*facts);
  run_ = copies[chosen]->run;
}

void Root::begin_run(Randomness& randomness) {
  for (const std::string& name : to_create_) {
    device_.remove(name);
    device_.perform(DiskOperation::create(name, root_file_bytes));
  }
  to_create_.clear();
  run_ = RunId((((run_.value >> 32) + 1) << 32) | randomness.draw<uint32_t>());
  save();
  while (advance()) complete(*device_.wait());
}

std::string Root::copy_name(size_t copy) { return copy_names.at(copy); }

std::optional<Root::Revision> Root::settled() const {
  return step_ == Step::idle ? std::optional(durable_) : std::nullopt;
}

void Root::check_copy(size_t copy, const DiskOperation& read) {
  SHERD_ASSERT(step_ == Step::idle);
  if (!read.contradicts(sealed_.view())) return;
  log::warning("{} is damaged; restoring it. Check the disk", device_.path_of(read.file));
  first_copy_ = copy;
  save();
}

bool Root::advance() {
  size_t copy = first_copy_;
  if (step_ == Step::idle && wanted_ > started_) {
    sealed_ = seal_document({run_, static_cast<uint32_t>(++started_), encode_facts(facts_)}, checksum_, 0);
    if (sealed_.size() > root_file_bytes) {
      throw Error("{} cannot hold all that this node must remember; run the cluster on its other nodes",
                  device_.path_of(copy_names[copy]));
    }
    step_ = Step::writing_first;
  } else if (step_ == Step::second_due) {
    copy = 1 - first_copy_;
    step_ = Step::writing_second;
  } else {
    return false;
  }
  device_.submit(DiskOperation::write(copy_names[copy], 0, std::move(sealed_), disk_user::root));
  return true;
}

void Root::complete(DiskOperation operation) {
  device_.require_success(operation);
  sealed_ = std::move(operation.buffer);
  if (step_ == Step::writing_first) {
    step_ = Step::second_due;
  } else {
    step_ = Step::idle;
    durable_ = started_;
  }
}

}  // namespace sherd
