#include "controlplane/crdt/booth.hpp"

namespace sherd::crdt {
namespace {

/// In calls on registers. It comes to a few hundred microseconds, so that the stages on the same thread are not held
/// up.
constexpr size_t effort_per_turn = 256;
constexpr size_t effort_of_arithmetic = 16;
constexpr size_t bytes_per_effort = 2 * KiB;
constexpr size_t most_backlog_on_disk = 16 * MiB;
constexpr size_t most_answered_bytes = 2 * MiB;

size_t size_of(const Answer& answer) {
  size_t bytes = sizeof(Answer);
  for (const Bytes& value : answer.values) bytes += sizeof(Bytes) + value.size();
  return bytes;
}

bool takes_arithmetic(Verb verb) { return verb >= Verb::count || (verb >= Verb::increment && verb <= Verb::transfer); }

}  // namespace

void Booth::take(Line line, const partition::ReplicaGreeting& greeting) {
  const std::optional<std::string> tenant = tenant_for(*line.channel, greeting.tenant);
  if (!tenant) return;
  const SessionKey session{partition::tenant_named(*tenant), greeting.token};
  Dealer* dealer = dealers_.take({std::move(line), session.tenant, session.token}, *tenant, calls_frame_bytes);
  if (dealer == nullptr) return;
  dealer->clerk.emplace(store_, session.tenant);
  hold(*dealer, Welcome{store_.open_session(session, greeting.resumes)});
}

bool Booth::has_room(const Dealer& dealer) const {
  return effort_ != 0 && journal_.backlog() < most_backlog_on_disk &&
         dealer.held_bytes - dealer.call_bytes + dealer.channel().backlog() < most_answered_bytes;
}

bool Booth::serve(const Circumstances& circumstances, Instant now) {
  std::list<Dealer>& all = dealers_.all();
  effort_ = effort_per_turn;
  bool worked = false;
  for (Dealer& dealer : all) worked |= carry_out(dealer, circumstances);
  const auto is_ready = [&](const Dealer& dealer) { return dealer.calls.calls.empty() && has_room(dealer); };
  const auto on_calls = [&](Dealer& dealer, Calls calls) {
    begin(dealer, std::move(calls));
    carry_out(dealer, circumstances);
  };
  worked |= dealers_.receive<Calls>(is_ready, on_calls, now);
  // Another is the first in the next turn.
  if (effort_ == 0 && !all.empty()) all.splice(all.end(), all, all.begin());
  return worked;
}

void Booth::begin(Dealer& dealer, Calls calls) {
  // It needs no disk, so that a slow one is not taken for a dead node. It has no answers to put out of order.
  if (calls.calls.empty()) return send_on(dealer.channel(), ToDealer{Answers{}});
  const auto is_sound = [](const Call& call) { return call.verb <= Verb::rights && call.tag != tag_of_modulus; };
  if (!std::ranges::all_of(calls.calls, is_sound)) return refuse(dealer.channel(), "a call is malformed");
  dealer.clerk->use_modulus(calls.modulus);
  for (const Call& call : calls.calls) dealer.call_bytes += sizeof call + call.value.size() + call.credit.size();
  dealer.call_bytes += calls.modulus.size();
  dealer.held_bytes += dealer.call_bytes;
  dealer.calls = std::move(calls);
  dealer.next_call = 0;
}

bool Booth::carry_out(Dealer& dealer, const Circumstances& circumstances) {
  Calls& calls = dealer.calls;
  if (calls.calls.empty() || !has_room(dealer) || !dealer.channel().closed().empty()) return false;
  const SessionKey key{dealer.tenant, dealer.token};
  const Sessions::Session* session = store_.sessions().find(key);
  if (session == nullptr) {
    dealer.channel().close("its session has made way for another");
    return true;
  }
  Progress progress{key, std::min(calls.acknowledged, session->last), session->last};
  Answers answers;
  bool in_sequence = true;
  for (size_t bytes = 0; dealer.next_call < calls.calls.size() && effort_ != 0 && bytes < most_answered_bytes;
       ++dealer.next_call) {
    const Call& call = calls.calls[dealer.next_call];
    const uint64_t number = is_update(call.verb) ? calls.first++ : 0;
    const bool is_next = number == progress.last + 1 && number - progress.acknowledged <= open_updates;
    const bool is_repeated =
        number != 0 && number <= session->last && session->last - number < session->statuses.size();
    in_sequence = !is_update(call.verb) || is_next || is_repeated;
    if (!in_sequence) break;
    const Answer& answer = answers.answers.emplace_back(
        is_repeated ? Answer{session->statuses[session->statuses.size() - 1 - (session->last - number)]}
                    : dealer.clerk->carry_out(call, circumstances));
    if (is_next) {
      progress.statuses.push_back(answer.status);
      ++progress.last;
    }
    bytes += size_of(answer);
    const size_t effort = (takes_arithmetic(call.verb) ? effort_of_arithmetic : 1) +
                          (call.value.size() + size_of(answer)) / bytes_per_effort;
    effort_ -= std::min(effort_, effort);
  }
  if (!progress.statuses.empty()) store_.record(std::move(progress));
  if (dealer.next_call == calls.calls.size()) {
    calls = {};
    dealer.held_bytes -= std::exchange(dealer.call_bytes, 0);
  }
  in_sequence ? hold(dealer, std::move(answers)) : refuse(dealer.channel(), "an update is out of sequence");
  return true;
}

void Booth::hold(Dealer& dealer, const ToDealer& message) const {
  dealer.held_bytes += dealer.held.emplace_back(Held{store_.own_mark(), encode(message)}).message.size();
}

bool Booth::flush() {
  bool worked = false;
  for (Dealer& dealer : dealers_.all()) {
    for (; !dealer.held.empty() && dealer.held.front().mark <= journal_.durable; dealer.held.pop_front()) {
      dealer.held_bytes -= dealer.held.front().message.size();
      dealer.channel().send(Partitioned{std::move(dealer.held.front().message)});
      dealers_.bound_buffers(dealer);
      worked = true;
    }
    worked |= dealer.channel().flush();
  }
  return worked;
}

void Booth::dismiss_all(const std::string& reason) {
  for (Dealer& dealer : dealers_.all()) refuse(dealer.channel(), reason);
  dealers_.all().clear();
}

}  // namespace sherd::crdt
