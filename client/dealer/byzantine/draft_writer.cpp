#include "client/dealer/byzantine/draft_writer.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr Duration least_patience = 250ms;
constexpr Duration longest_patience = 2s;
constexpr Duration patience_per_byte = 50ns;
constexpr Duration least_pause = 1s;
constexpr Duration longest_pause = 60s;

/// Bare shares are summed in the field, where a sum of as many of these as a command can name does not wrap around.
bool is_modest(Element integer) {
  constexpr Wide bound = Element::prime / 4 / limits::dealing_keys;
  return std::min(integer.wide(), Element::prime - integer.wide()) <= bound;
}

}  // namespace

void DraftWriter::deal(Draft draft, Settle settle, Instant now) {
  Open open{Remainder(draft.steps), draft.transactions, now, !lines_.lacks_space()};
  if (!open.has_shares && open.remainder.empty()) return settle(open.remainder.results_of({byzantine::Purpose::read}));
  open.has_shares &= !open.remainder.is_whole();

  Sequencer::Request request{.results = draft.transactions, .bytes = draft.bytes()};
  request.conclude = [this, sequence = sequencer_.next(),
                      settle = std::move(settle)](const byzantine::Verdict* verdict) {
    const Open ended = std::move(open_.extract(sequence).mapped());
    bare_.erase(sequence);
    settle(verdict != nullptr ? ended.remainder.results_of(*verdict) : std::vector<partition::Result>());
  };
  Manuscript manuscript(std::move(draft));
  if (!open.has_shares) {
    request.parcel = open.remainder.parcel();
    request.results = open.remainder.results();
    ++counts_.committed;
  } else if (should_be_bare(manuscript, now)) {
    request.parcel = pack_bare(manuscript, *settings_.council, settings_.coefficients, randomness_);
    bare_.emplace(sequencer_.next(), std::move(manuscript));
    ++counts_.bare;
  } else {
    request.parcel = commit_to(manuscript);
  }
  open_.emplace(sequencer_.next(), std::move(open));
  sequencer_.deal(std::move(request), now);
}

bool DraftWriter::should_be_bare(const Manuscript& manuscript, Instant now) const {
  if (now < bare_again_at_ || !lines_.can_send_bare() || !std::ranges::all_of(manuscript.integers, is_modest))
    return false;
  // Every other record hangs on the tag key, so a node must be able to recover its share of that.
  return std::ranges::count(manuscript.steps, partition::tag_of_tenant_key, &partition::Step::tag) == 0;
}

Parcel DraftWriter::commit_to(const Manuscript& manuscript) {
  const byzantine::Council& council = *settings_.council;
  if (!manuscript.bodies.bytes.empty() && prf_session_ != sequencer_.session()) {
    forget_prf_key();
    prf_key_ = council.keys().make_key(randomness_);
    prf_session_ = sequencer_.session();
  }
  ++counts_.committed;
  return pack_committed(manuscript, council, prf_key_, randomness_);
}

void DraftWriter::forget_prf_key() {
  explicit_bzero(prf_key_.secret.data(), prf_key_.secret.size());
  for (verifiable::Exponent& share : prf_key_.shares) explicit_bzero(share.data(), share.size());
}

bool DraftWriter::poll(Instant now) {
  const bool withdrew = withdraw_shares(now);
  return commit_to_bare_writes(now) || withdrew;
}

/// One full disk is too many if other nodes only pretend to have room. That shows in a write that is overdue.
bool DraftWriter::withdraw_shares(Instant now) {
  if (open_.empty() || lines_.full_disks() == 0) return false;
  bool any = false;
  for (auto& [sequence, open] : open_) {
    if (!open.has_shares || (!lines_.lacks_space() && now < open.dealt_at + settings_.deadline)) continue;
    sequencer_.replace(sequence, open.remainder.parcel(), open.remainder.results(), now);
    bare_.erase(sequence);
    open.has_shares = false;
    any = true;
  }
  return any;
}

bool DraftWriter::commit_to_bare_writes(Instant now) {
  if (bare_.empty() || (now < deadline() && lines_.can_send_bare())) return false;
  for (const auto& [sequence, manuscript] : std::exchange(bare_, {})) {
    sequencer_.replace(sequence, commit_to(manuscript), open_.at(sequence).transactions, now);
    ++counts_.dealt_again;
  }
  // Only a long spell without trouble is forgiven, or a node could cost a wait each second.
  pause_ = now >= bare_again_at_ + longest_pause ? least_pause : std::clamp(2 * pause_, least_pause, longest_pause);
  bare_again_at_ = now + pause_;
  return true;
}

/// A BareWrite is to blame for waiting only once all before it are decided.
Instant DraftWriter::deadline() const {
  if (bare_.empty() || bare_.begin()->first != sequencer_.oldest()) return never;
  const auto bytes = static_cast<Duration::rep>(bare_.begin()->second.bodies.bytes.size());
  const Duration patience = least_patience + 4 * sequencer_.round_trip() + bytes * patience_per_byte;
  return sequencer_.oldest_since() + std::min({patience, longest_patience, settings_.deadline / 3});
}

}  // namespace sherd::dealer
