#include "client/dealer/courier.hpp"

#include "base/codec.hpp"

namespace sherd::dealer {
namespace {

constexpr size_t most_open_bytes = 32 * MiB;
constexpr Duration resend_after = 1s;
/// So that a log with no room for another session is not asked without pause.
constexpr Duration between_registrations = 100ms;

}  // namespace

bool Courier::can_deal(size_t bytes) const {
  return registered_ && lines_.serving() && open_.size() < limits::open_dealings &&
         open_bytes_ + bytes <= most_open_bytes;
}

void Courier::deal(Draft draft, Settle settle, Instant now) {
  if (open_.empty()) resend_at_ = now + resend_after;
  Open& open = open_.emplace_back();
  open.bytes = draft.bytes();
  open.docket = {.session = *session_,
                 .sequence = acknowledged_ + open_.size(),
                 .steps = std::move(draft.steps),
                 .circuit = std::move(draft.circuit)};
  open.bodies = {Bytes(std::move(draft.bodies))};
  open.secrets = std::move(draft.secrets);
  open.transactions = draft.transactions;
  open.settle = std::move(settle);
  open_bytes_ += open.bytes;
  transmit();
}

void Courier::take(const partition::Outcome& outcome, Instant now) {
  if (outcome.session != session_) return;
  if (outcome.expired) return end_session();
  if (outcome.sequence <= acknowledged_ || outcome.sequence - acknowledged_ > open_.size()) return;
  Open& open = open_[outcome.sequence - acknowledged_ - 1];
  if (std::exchange(open.settled, true)) return;
  const bool fits = outcome.results.size() == open.transactions;
  open.settle(fits ? std::span(outcome.results) : std::span<const partition::Result>());
  registered_ = true;
  // Only the oldest counts as progress: later outcomes must not put off asking for one that was lost.
  for (; !open_.empty() && open_.front().settled; open_.pop_front()) {
    open_bytes_ -= open_.front().bytes;
    ++acknowledged_;
    resend_at_ = now + resend_after;
  }
}

void Courier::poll(Instant now) {
  if (!lines_.serving()) return;
  // A registration changes no record, so it is simply given up.
  if (session_ && !registered_ && open_.front().docket.epoch != lines_.roster().epoch()) end_session();
  if (!session_ && needed_ && now >= register_at_) start_session(now);
  if (open_.empty()) return;
  if (now >= resend_at_) {
    for (const NodeId voter : lines_.reached()) {
      if (lines_.backlog(voter) == 0) sent_.erase(voter);
    }
    resend_at_ = now + resend_after;
  }
  transmit();
}

Instant Courier::deadline() const {
  if (!lines_.serving()) return never;
  if (!session_) return needed_ ? register_at_ : never;
  return open_.empty() ? never : resend_at_;
}

void Courier::start_session(Instant now) {
  session_ = {lines_.applied(), randomness_.draw<uint64_t>()};
  lines_.set_session(*session_);
  register_at_ = now + between_registrations;
  deal({}, [](auto) {}, now);
}

void Courier::end_session() {
  for (const Open& open : std::exchange(open_, {})) {
    if (!open.settled) open.settle({});
  }
  session_.reset();
  lines_.set_session({});
  registered_ = false;
  open_bytes_ = 0;
  acknowledged_ = 0;
  sent_.clear();
}

/// Shares of two epochs never mix, and material never serves twice, so nothing of an earlier cut is kept.
void Courier::cut(Open& open) {
  const Roster& roster = lines_.roster();
  partition::Docket& docket = open.docket;
  randomness_.fill(docket.nonce);
  docket.epoch = roster.epoch();
  docket.acknowledged = acknowledged_;
  SHERD_ASSERT(well_formed(docket));
  open.encoded = encode(docket);
  open.dealing = Dealing::fresh(Scheme::shamir, roster.threshold(), open.bodies, coefficients_, randomness_);
  open.reach = static_cast<uint8_t>(lines_.reached().size());

  open.elements.clear();
  std::vector<Element> secrets = open.secrets;
  if (docket.circuit) {
    const std::vector<Element> material = preprocess(*docket.circuit, randomness_);
    secrets.insert(secrets.end(), material.begin(), material.end());
  }
  if (secrets.empty()) return;
  const NodeSet voters = roster.charter()->cluster.voters();
  std::vector<uint8_t> xs;
  for (const NodeId voter : voters) xs.push_back(roster.x_of(voter));
  std::vector<std::vector<Element>> shares = deal_elements(secrets, roster.threshold(), xs, randomness_);
  size_t index = 0;
  for (const NodeId voter : voters) open.elements[voter] = std::move(shares[index++]);
}

void Courier::transmit() {
  if (std::exchange(leader_, lines_.leader()) != lines_.leader()) sent_.erase(leader_.node);
  for (Open& open : open_) {
    if (!open.settled && open.docket.epoch != lines_.roster().epoch()) cut(open);
  }
  for (const NodeId voter : lines_.reached()) {
    Sent& sent = sent_[voter];
    if (sent.connection != lines_.connection(voter)) sent = {lines_.connection(voter)};
    for (Open& open : open_) {
      if (open.settled || open.docket.sequence <= sent.through) continue;
      partition::Shares shares{open.dealing->share_for(lines_.roster().x_of(voter)), open.elements[voter]};
      lines_.send(voter, partition::Deal{open.encoded, std::move(shares), open.reach});
      sent.through = open.docket.sequence;
    }
  }
}

}  // namespace sherd::dealer
