#include "controlplane/partition/landing.hpp"

#include "sharing/linear.hpp"

namespace sherd::partition {

Landing::Landing(const Subshares& first, uint64_t salt)
    : era_(first.era),
      leader_(first.leader),
      helpers_(first.helpers),
      stop_(Entry::of(Stop{era_.move}).id),
      catalog_(salt) {
  scribe_->journal().write(Note{CheckpointBegin{}}, Journal::Haste::lazy);
}

/// A helper may send one version twice, dealt differently. Every receiver takes the first, so their sums agree.
bool Landing::add(NodeId helper, const Listed& listed, std::vector<Listed>& finished) {
  const Record& part = listed.record;
  if (!part.held() || part.terms.size() > 1) return false;
  if (const Record* whole = catalog_.find(listed.key); whole != nullptr && whole->version >= part.version) return true;
  Sum& sum = sums_[listed.key];
  if (sum.version < part.version) {
    sum = {part.version, {}, Buffer(part.body.bytes)};
    std::ranges::fill(sum.body.span(), 0);
  }
  if (sum.version != part.version || sum.helpers.contains(helper)) return true;
  if (sum.body.size() != part.body.bytes) return false;
  sum.helpers.add(helper);
  sharing::add_scaled(sum.body.span(), part.body.share.bytes.view());
  sum.element = sum.element + part.sum().value();
  if (sum.helpers.size() < helpers_) return true;

  // The journal keeps each version that came, and damage may leave only an earlier one.
  const Source source{stop_, static_cast<uint32_t>(part.version.value)};
  Record record{part.version, part.kind, {source, part.body.bytes, {Bytes(std::move(sum.body))}}};
  if (!part.terms.empty()) record.terms.push_back({source, sum.element});
  finished.push_back({listed.key, std::move(record)});
  catalog_.put(finished.back());
  sums_.erase(listed.key);
  return true;
}

bool Landing::take(Subshares subshares) {
  if (subshares.helper.value > limits::highest_node_id) return false;
  if (core_ || subshares.part != next_parts_[subshares.helper]) return true;
  std::vector<Listed> finished;
  for (const Listed& listed : subshares.records) {
    if (!add(subshares.helper, listed, finished)) return false;
  }
  ++next_parts_[subshares.helper];
  Journal& journal = scribe_->journal();
  if (!finished.empty()) journal.write(Note{CheckpointRecords{std::move(finished)}}, Journal::Haste::urgent);
  if (!subshares.core) return true;
  finished_.add(subshares.helper);
  if (finished_.size() < helpers_) return true;
  if (!sums_.empty() || catalog_.size() != subshares.count) return false;
  core_ = std::move(subshares.core);
  end_mark_ = journal.write(Note{CheckpointEnd{*core_}}, Journal::Haste::urgent);
  return true;
}

bool Landing::has_just_landed() {
  if (end_mark_ == 0 || scribe_->journal().durable < end_mark_) return false;
  end_mark_ = 0;
  return true;
}

Holder Landing::take_holder() {
  return core_ ? Holder(State(std::move(*core_), std::move(catalog_)), false)
               : Holder(State({}, Catalog(catalog_.salt())), true);
}

}  // namespace sherd::partition
