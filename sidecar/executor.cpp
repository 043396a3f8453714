#include "sidecar/executor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "sidecar/execution.hpp"
#include "sidecar/state/memberships.hpp"
#include "sidecar/state/stream.hpp"

namespace sherd::sidecar {
namespace {

/// A batch this large has little to gain from waiting for more, so it may go beyond the pipeline's depth...
constexpr size_t worthwhile_batch_bytes = 64 * KiB;
/// ...while no more than this is outstanding.
constexpr size_t pipeline_bytes = 4 * MiB;
constexpr size_t full_batch_bytes = 1 * MiB;
constexpr size_t turn_bytes = 2 * MiB;
constexpr size_t shed_turn_bytes = 512 * KiB;
constexpr size_t most_waiting_bytes = 256 * MiB;
/// The report may itself be lost, and reported: this keeps that from spinning.
constexpr Duration loss_report_delay = 20ms;
/// Keys that nobody asks for are erased this long after they expire, or less, a bounded number a turn.
constexpr Duration expiry_interval = 50ms;
constexpr size_t turn_expiries = 1024;

bool is_same_change(std::span<const Plaintext> pieces, const Plaintext& proposal) {
  std::string_view rest = text_of(proposal.bytes.view());
  for (const Plaintext& piece : pieces) {
    // The pieces are normally slices of the proposal itself.
    const std::string_view text = text_of(piece.bytes.view());
    if (text.size() > rest.size() || (text.data() != rest.data() && !rest.starts_with(text))) return false;
    rest.remove_prefix(piece.bytes.size());
  }
  return rest.empty();
}

}  // namespace

size_t Executor::Question::size() const {
  const auto* request = std::get_if<Request>(&body);
  return sizeof(Question) + (request == nullptr ? 0 : request->commands.size());
}

NoAnswer Executor::Question::no_answer(NoAnswer::Reason reason) const {
  if (const auto* request = std::get_if<Request>(&body)) {
    return {request->client, request->sequence, request->attempt, reason};
  }
  return {.client = std::get<Register>(body).client, .reason = reason};
}

Executor::Executor(const SidecarSettings& settings, State& state, Wiring wiring)
    : settings_(settings),
      state_(state),
      log_(wiring.rings.requests),
      courier_(wiring.courier),
      take_notice_(std::move(wiring.take_notice)),
      extents_(state.extents, wiring.rings),
      facilities_{settings, std::move(wiring.clock), wiring.dice, extents_},
      open_(state.keyspace),
      snapshotter_(settings, {state, sessions_, &extents_}),
      copier_(settings, {state, sessions_, &extents_}, wiring.rings) {}

void Executor::serve(Ballot ballot) {
  SHERD_ASSERT(whole_);
  step_down();
  serving_ = ballot;
  sessions_ = state_.sessions;
}

void Executor::step_down() {
  abandon(open_);
  open_ = Batch(state_.keyspace);
  for (; !closed_.empty(); closed_.pop_back()) abandon(closed_.back());
  for (Question& question : std::exchange(deferred_, {})) waiting_.push_back(std::move(question));
  for (const Question& question : std::exchange(waiting_, {})) {
    courier_.send(question.origin, question.no_answer(NoAnswer::Reason::refused));
  }
  serving_.reset();
  sessions_ = {};
  sleepers_ = {};
  expire_at_ = never;
  snapshotter_.abandon();
  copier_.on_step_down();
  short_of_space_ = false;
  waiting_bytes_ = closed_bytes_ = closed_steps_ = 0;
  last_ticket_ = confirmed_ticket_ = 0;
}

void Executor::abandon(Batch& batch) {
  batch.draft.roll_back();
  for (const Held& held : batch.held) courier_.send(held.origin, held.otherwise);
}

void Executor::on_committed(const Committed& committed) {
  snapshotter_.on_committed(committed);
  if (!serving_) {
    const size_t before = state_.keyspace.memory_bytes();
    apply_change(state_, committed.pieces, committed.id, [this](const Notice& notice) { take_notice_(notice, false); });
    state_.keyspace.shed(std::max(before, state_.keyspace.memory_bytes()) - before);
    return;
  }
  const auto own = std::ranges::find_if(closed_, &Batch::proposed);
  SHERD_ASSERT(own != closed_.end());
  if (!is_same_change(committed.pieces, own->proposal)) {
    throw Error("the change committed in slot {} is not the one that this leader proposed; restart the node",
                committed.id.slot.value);
  }
  if (own->has_aftermath) {
    apply_aftermath(state_.extents, own->proposal, committed.id,
                    [this](const Notice& notice) { take_notice_(notice, true); });
  }
  // It was proposed after the batches of reads before it, so its commit confirms them.
  for (auto count = own - closed_.begin() + 1; count != 0; --count) release(closed_.begin());
  release_confirmed();
}

void Executor::on_confirmed(const Confirmed& confirmed) {
  if (confirmed.ballot != serving_) return;
  confirmed_ticket_ = std::max(confirmed_ticket_, confirmed.ticket);
  release_confirmed();
}

void Executor::on_compacted() {
  snapshotter_.on_compacted();
  state_.assembly = {};
  whole_ = true;
}

bool Executor::end_epoch(const std::optional<Seed>& seed) {
  extents_.reset();
  std::optional<Extents> seeded = copier_.take_seeded_extents(seed ? seed->leader : Ballot());
  if (!seed || (!seeded && !state_.extents.empty())) {
    start_over();
    return false;
  }
  if (seeded) {
    SHERD_ASSERT(*seeded == state_.extents);
    state_.extents = std::move(*seeded);
    state_.extents.move_to(seed->base);
  }
  snapshotter_.on_seeded(state_.live_bytes());
  last_asked_.clear();
  losses_ = {};
  return true;
}

void Executor::start_over() {
  SHERD_ASSERT(!serving_);
  last_asked_.clear();
  losses_ = {};
  snapshotter_.on_start_over();
  state_.keyspace.discard_all();
  state_.extents = {};
  state_.sessions = {};
  state_.assembly = {};
  whole_ = false;
}

void Executor::release_confirmed() {
  while (true) {
    const auto oldest = std::ranges::find(closed_, false, &Batch::snapshot_step);
    if (oldest == closed_.end() || oldest->proposed() || oldest->ticket > confirmed_ticket_) return;
    release(oldest);
  }
}

void Executor::release(const std::deque<Batch>::iterator& batch) {
  for (const auto& edit : batch->session_edits) {
    std::visit([&](const auto& committed) { state_.sessions.apply(committed); }, edit);
  }
  batch->draft.keep();
  for (Held& held : batch->held) courier_.send(held.origin, std::move(held.answer));
  if (batch->confirms_copy != 0) copier_.on_confirmed(batch->confirms_copy);
  closed_bytes_ -= batch->size();
  closed_steps_ -= batch->snapshot_step ? 1 : 0;
  closed_.erase(batch);
}

void Executor::on_question(NodeId origin, std::variant<Register, Request> question, Instant now) {
  last_asked_[origin] = now;
  Question asked{origin, std::move(question), now};
  if (!serving_ || waiting_bytes_ >= most_waiting_bytes) {
    return courier_.send(origin, asked.no_answer(NoAnswer::Reason::refused));
  }
  waiting_bytes_ += asked.size();
  waiting_.push_back(std::move(asked));
}

void Executor::on_probe(NodeId origin, Instant now) {
  last_asked_[origin] = now;
  courier_.send(origin, ProbeReturned{});
}

void Executor::on_loss(NodeId peer, Instant now) {
  // A peer that has asked nothing for this long waits for nothing, and may well be down.
  const Duration longest_wait =
      sleepers_.empty() ? settings_.request_deadline : settings_.request_deadline + longest_sleep;
  const auto asked = last_asked_.find(peer);
  if (asked == last_asked_.end() || now - asked->second > longest_wait) return;
  losses_.add(peer);
  report_losses_at_ = std::min(report_losses_at_, now + loss_report_delay);
}

bool Executor::report_losses(Instant now) {
  if (now < report_losses_at_) return false;
  for (const NodeId peer : std::exchange(losses_, {})) courier_.send(peer, AnswersLost{});
  report_losses_at_ = never;
  return true;
}

bool Executor::poll(Instant now) {
  // A turn of the event loop polls several times, all at one instant, before it hears from the network.
  if (std::exchange(now_, now) != now) facilities_.turn_time = {};
  sleepers_.age(now);
  const bool reported = report_losses(now);
  const bool freed = state_.keyspace.shed(shed_turn_bytes);
  const bool exchanged = copier_.exchange(serving_);
  const bool recalled = resume_deferred(extents_.poll(now));
  // Moves can be reported to one cursor only.
  if (copier_.active()) snapshotter_.give_way();
  const bool may_edit = !snapshotter_.goes_first(short_of_space_) && !copier_.holds_clients();
  const bool expired = serving_ && expire_keys(may_edit);
  const bool executed = may_edit && execute_waiting();
  const bool swept = serving_ && may_edit && !short_of_space_ && pipeline_has_room() && sweep_extents(open_.draft);
  const bool closed = close_batch();
  const bool copied = advance_copy();
  return advance_snapshot() || copied || closed || executed || expired || swept || recalled || exchanged || freed ||
         reported;
}

Instant Executor::deadline() const {
  const Instant next_turn = facilities_.turn_is_over() ? now_ + 1us : never;
  return std::min({report_losses_at_, expire_at_, extents_.deadline(), next_turn});
}

bool Executor::resume_deferred(bool extents_came) {
  if (!extents_came) return false;
  for (Question& question : std::exchange(deferred_, {})) {
    if (now_ - question.asked_at > settings_.request_deadline) {
      courier_.send(question.origin, question.no_answer(NoAnswer::Reason::refused));
      continue;
    }
    waiting_bytes_ += question.size();
    waiting_.push_back(std::move(question));
  }
  return true;
}

bool Executor::expire_keys(bool allowed) {
  if (expire_at_ != never && now_ < expire_at_) return false;
  expire_at_ = never;
  size_t erased = 0;
  for (DatabaseId database = 0; database < database_count; ++database) {
    const Database& keys = state_.keyspace[database];
    if (keys.expiring() == 0) continue;
    expire_at_ = now_ + expiry_interval;
    if (!allowed || short_of_space_) continue;
    const UnixTime horizon = facilities_.clock();
    for (const Item* item = keys.first_to_expire(); item != nullptr && item->expires_at() < horizon;
         item = keys.first_to_expire()) {
      if (erased == turn_expiries || open_.size() > full_batch_bytes) {
        expire_at_ = never;
        return erased != 0;
      }
      open_.draft.erase(database, item->key());
      ++erased;
    }
  }
  return erased != 0;
}

bool Executor::execute_waiting() {
  size_t taken_bytes = 0;
  if (!waiting_.empty()) unix_time_ = facilities_.clock();
  for (; !waiting_.empty() && open_.size() <= full_batch_bytes && taken_bytes < turn_bytes; waiting_.pop_front()) {
    if (facilities_.turn_is_over()) break;
    const Question& question = waiting_.front();
    taken_bytes += question.size();
    std::optional<Message> message =
        std::visit([&](const auto& body) { return answer(question, body); }, question.body);
    if (!message) continue;
    // Finding that the session is unknown runs nothing, whatever becomes of the batch.
    const auto otherwise =
        std::holds_alternative<NoAnswer>(*message) ? NoAnswer::Reason::refused : NoAnswer::Reason::abandoned;
    open_.held_bytes += size_of(*message);
    open_.held.push_back({question.origin, std::move(*message), question.no_answer(otherwise)});
  }
  waiting_bytes_ -= taken_bytes;
  return taken_bytes != 0;
}

template <typename Edit>
void Executor::edit_sessions(const Edit& edit) {
  sessions_.apply(edit);
  open_.draft.change().add(edit);
  open_.session_edits.emplace_back(edit);
}

std::optional<Message> Executor::answer(const Question& question, const Register& registration) {
  if (sessions_.number_of(registration.client) == SessionNumber()) {
    edit_sessions(OpenSession{question.origin, registration.client});
    Memberships(open_.draft, records::watches).leave_all_but(sessions_);
    Memberships(open_.draft, records::subscriptions).leave_all_but(sessions_);
  }
  return Registered{registration.client, sessions_.number_of(registration.client)};
}

std::optional<Answer> Executor::run(NodeId origin, const Request& request) {
  Occasion occasion{facilities_, request.origin, request.session, unix_time_, short_of_space_};
  open_.draft.arrivals = sleepers_.empty() ? nullptr : &arrivals_;
  Execution execution = execute(request, open_.draft, occasion);
  for (const Draft::Arrival& arrival : std::exchange(arrivals_, {})) {
    const std::string awaited = awaited_name(arrival.type, arrival.name.database, arrival.name.key);
    for (const NodeId node : sleepers_.take(awaited)) courier_.send(node, Stir{awaited});
  }
  for (const std::string& awaited : execution.awaited) sleepers_.add(awaited, origin);
  return std::move(execution.answer);
}

std::optional<Message> Executor::answer(const Question& question, const Request& request) {
  const NodeId origin = question.origin;
  if (!request.logged()) {
    std::optional<Answer> answer = run(origin, request);
    if (answer) return std::move(*answer);
    deferred_.push_back(question);
    return std::nullopt;
  }
  const Session* session = sessions_.find(request.session);
  if (session == nullptr || session->client != request.client) {
    // Held like a read: a deposed leader may only be too old to know the session.
    return NoAnswer{request.client, request.sequence, request.attempt, NoAnswer::Reason::unknown_session};
  }
  // Whether it ran has been forgotten, and nobody waits for it.
  if (request.sequence < session->floor) return std::nullopt;
  // A duplicate's answer joins the open batch, so it waits for the original to commit.
  if (const auto recorded = session->outcomes.find(request.sequence); recorded != session->outcomes.end()) {
    return Answer{request.client, request.sequence, recorded->second};
  }
  if (short_of_space_) {
    // Not an outcome, which would have to be logged: only the requester knows whether another attempt may run.
    courier_.send(origin, NoAnswer{request.client, request.sequence, request.attempt, NoAnswer::Reason::disks_full});
    return std::nullopt;
  }
  // A write's diff is seldom longer than its command.
  if (open_.draft.change().empty()) open_.draft.change().reserve(std::min(waiting_bytes_, turn_bytes));
  Answer answer = run(origin, request).value();
  edit_sessions(RecordOutcome{request.session, request.sequence, request.floor, answer.outcome});
  return answer;
}

bool Executor::pipeline_has_room() const {
  return closed_.size() - closed_steps_ < settings_.pipeline_depth ||
         (open_.size() > worthwhile_batch_bytes && closed_bytes_ < pipeline_bytes);
}

bool Executor::close_batch() {
  if ((open_.idle() && open_.confirms_copy == 0) || !pipeline_has_room() || log_.full()) return false;
  if (open_.draft.change().empty()) {
    open_.ticket = ++last_ticket_;
    log_.push(Confirm{*serving_, open_.ticket});
  } else {
    open_.has_aftermath = open_.draft.change().has_aftermath();
    open_.proposal = open_.draft.change().finish();
    log_.push(Propose{*serving_, open_.proposal});
    snapshotter_.on_proposed(open_.proposal.bytes.size());
    copier_.on_proposed(open_.proposal);
  }
  closed_bytes_ += open_.size();
  closed_.push_back(std::exchange(open_, Batch(state_.keyspace)));
  return true;
}

bool Executor::advance_copy() {
  if (!serving_) return false;
  const bool advanced = open_.draft.change().empty() && copier_.advance();
  if (copier_.take_wish_to_confirm()) open_.confirms_copy = copier_.number();
  std::optional<Decree> decree = log_.full() ? std::nullopt : copier_.next_decree(open_.idle());
  if (decree) log_.push(std::move(*decree));
  return advanced || decree;
}

bool Executor::advance_snapshot() {
  if (!serving_ || copier_.active() || copier_.holds_clients() || !open_.draft.change().empty()) return false;
  bool advanced = false;
  for (const size_t start = closed_bytes_; !log_.full() && closed_bytes_ - start < turn_bytes; advanced = true) {
    std::optional<SidecarRequest> request = snapshotter_.next(*serving_, closed_steps_ != 0, short_of_space_);
    if (!request) break;
    if (const auto* step = std::get_if<Propose>(&*request)) {
      Batch& batch = closed_.emplace_back(state_.keyspace);
      batch.proposal = step->change;
      batch.snapshot_step = true;
      batch.has_aftermath = state_.keyspace[records::extents].size() != 0;
      closed_bytes_ += batch.size();
      ++closed_steps_;
    }
    log_.push(std::move(*request));
  }
  return advanced;
}

bool Executor::holds_committed_state() const {
  return whole_ && open_.draft.change().empty() && std::ranges::none_of(closed_, &Batch::edits);
}

}  // namespace sherd::sidecar
