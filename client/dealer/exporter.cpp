#include "client/dealer/exporter.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

/// Until listing starts, a Read that was lost costs little to repeat.
constexpr Duration answer_patience = 1s;
constexpr unsigned most_broken_attempts = 5;

}  // namespace

bool Exporter::is_live(uint64_t ticket) const {
  return ticket == attempt_.ticket && attempt_.epoch == lines_.roster().epoch();
}

void Exporter::take(NodeId from, const partition::Answer& answer) {
  if (!is_live(answer.ticket) || answer.epoch != attempt_.epoch) return;
  if (!attempt_.ballot) attempt_.ballot = answer.ballot;
  if (answer.ballot != attempt_.ballot) {
    // What it lists from now on may be as of another slot.
    attempt_.listing.remove(from);
    return;
  }
  attempt_.answered.add(from);
  if (answer.current) attempt_.listing.add(from);
}

void Exporter::take(NodeId from, const partition::Listing& listing, Instant now) {
  if (!is_live(listing.ticket) || !attempt_.listing.contains(from)) return;
  for (const partition::Listed& listed : listing.records) merge(lines_.roster().x_of(from), listed);
  if (listing.last) attempt_.listed.add(from);
  ask_at_ = now + patience_ / 2;
  gives_up_at_ = now + patience_;
}

void Exporter::merge(uint8_t x, const partition::Listed& listed) {
  const partition::Record& record = listed.record;
  if (record.kind == partition::Kind::absent) return;
  const auto [place, fresh] = attempt_.records.try_emplace(listed.key);
  Partial& partial = place->second;
  if (fresh) {
    partial.record = {listed.key, record.kind};
    partial.body.source = record.body.source;
    for (const partition::Term& term : record.terms) partial.terms.push_back({term.source});
    attempt_.lacking += 1 + record.terms.size();
  }

  Gathered<Bytes>& body = partial.body;
  const bool same =
      record.body.source == body.source && (body.shares.empty() || body.shares[0].size() == record.body.bytes);
  if (same && record.body.held() && completes(body, x, record.body.share.bytes)) {
    std::vector<ByteView> views(body.shares.size());
    std::ranges::transform(body.shares, views.begin(), &Bytes::view);
    partial.record.body = combiner_.bytes(body.xs, views);
    body.shares = std::vector<Bytes>();
  }
  // As of one slot, every voter has the same terms in the same order.
  for (size_t index = 0; index < std::min(record.terms.size(), partial.terms.size()); ++index) {
    const auto& [source, share] = record.terms[index];
    Gathered<Element>& term = partial.terms[index];
    if (source != term.source || !share || !share->well_formed() || !completes(term, x, *share)) continue;
    partial.record.integer = partial.record.integer + combiner_.element(term.xs, term.shares);
  }
}

template <typename Piece>
bool Exporter::completes(Gathered<Piece>& gathered, uint8_t x, Piece share) {
  const unsigned threshold = lines_.roster().threshold();
  if (gathered.xs.size() == threshold || std::ranges::count(gathered.xs, x) != 0) return false;
  gathered.xs.push_back(x);
  gathered.shares.push_back(std::move(share));
  if (gathered.xs.size() < threshold) return false;
  --attempt_.lacking;
  return true;
}

bool Exporter::poll(Instant now) {
  if (!gives_up_at_) gives_up_at_ = now + patience_;
  const Roster& roster = lines_.roster();
  if (is_live(attempt_.ticket) && roster.is_q2(attempt_.answered) && attempt_.listed.size() >= roster.threshold() &&
      attempt_.lacking == 0) {
    finish({});
  } else if (now >= *gives_up_at_) {
    finish(lines_.serving() ? "the voters did not list their records in time" : lines_.obstacle());
  } else if (now < ask_at_ || !lines_.serving()) {
    return false;
  } else if (!attempt_.listing.empty() && ++broken_attempts_ == most_broken_attempts) {
    finish(fmt::format("too few voters listed all their shares, in {} attempts", broken_attempts_));
  } else {
    attempt_ = {.ticket = lines_.draw_ticket(), .epoch = roster.epoch()};
    lines_.send(lines_.leader().node, partition::Read{.ticket = attempt_.ticket, .everything = true});
    ask_at_ = now + answer_patience;
  }
  return true;
}

Instant Exporter::deadline() const {
  return std::min(gives_up_at_.value_or(Instant{}), lines_.serving() ? ask_at_ : never);
}

void Exporter::finish(std::string failure) {
  Export result{std::move(failure)};
  if (result.failure.empty()) {
    result.records.reserve(attempt_.records.size());
    for (auto& [key, partial] : attempt_.records) result.records.push_back(std::move(partial.record));
  }
  attempt_ = {};
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace sherd::dealer
