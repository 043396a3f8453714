#include "client/dealer/crdt/usher.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

/// So that one conversation's decryptions do not keep the others' waiting.
constexpr size_t most_sums = 8;
constexpr size_t window_after_clogging = 4;
constexpr const char* overworked = "this dealer has more to do than it can in time";

bool is_for_usher(const Order& order) { return order.nature == Nature::replica || order.command.verb == Verb::say; }
bool holds_too_many_replies(const Talk& talk) {
  return talk.agenda->replies().size() + talk.reply_bytes >= 2 * limits::unread_reply_bytes;
}

}  // namespace

Usher::Usher(ControlNetwork& network, Randomness& randomness, const Settings& settings, const Backend& backend,
             std::unique_ptr<Ciphers> ciphers, HandBack hand_back)
    : settings_(settings),
      backend_(backend),
      ciphers_(std::move(ciphers)),
      line_(network, randomness, settings, *backend.roster(), std::bind_front(&Usher::route, this)),
      performer_(line_, *ciphers_, settings, std::bind_front(&Usher::note_finished, this)),
      hand_back_(std::move(hand_back)) {}

void Usher::take_over(std::shared_ptr<Agenda> agenda) {
  const auto place = talks_.insert(talks_.end(), {std::move(agenda), ++talks_begun_});
  place->place = place;
  mark_ready(*place);
}

void Usher::mark_ready(Talk& talk) {
  if (!std::exchange(talk.is_ready, true)) ready_.push_back(&talk);
}

void Usher::note_finished(Talk& talk, const Task& task) {
  talk.reply_bytes += task.reply.size();
  if (reads_sum(task.verb)) --talk.sums;
  mark_ready(talk);
}

void Usher::route(const std::shared_ptr<Task>& task, crdt::Verb verb, const crdt::Answer* answer) {
  if (answer != nullptr) answered_at_ = now_;
  if (!task->is_open()) return;
  Talk& talk = *task->talk;
  if (answer != nullptr && !task->spending) talk.agenda->served_at = now_;
  const bool is_bulky = answer != nullptr && !answer->values.empty() && !reads_sum(verb);
  is_bulky&& holds_too_many_replies(talk) ? put_off(talk, *task) : performer_.take(task, verb, answer);
}

/// Its client does not read its replies. It is begun again later, unless an update has been begun behind it.
void Usher::put_off(Talk& talk, Task& task) {
  const auto place = std::ranges::find(talk.tasks, &task, &std::shared_ptr<Task>::get);
  if (std::any_of(place, talk.tasks.end(), [](const auto& each) { return is_update(each->verb); })) {
    return performer_.fail(task, fmt::format("ERR over {} bytes of replies wait for this client to read them",
                                             2 * limits::unread_reply_bytes));
  }
  for (auto each = place; each != talk.tasks.end(); ++each) {
    talk.reply_bytes -= (*each)->reply.size();
    if ((*each)->is_open() && reads_sum((*each)->verb)) --talk.sums;
    performer_.take_back(**each);
  }
  talk.tasks.erase(place, talk.tasks.end());
  talk.agenda->window = window_after_clogging;
  mark_ready(talk);
}

bool Usher::poll(Instant now) {
  now_ = now;
  bool worked = line_.receive(now);
  worked |= ciphers_->poll(now);
  if (worked) wake_stalled();
  if (now >= expire_at_) {
    expire_at_ = never;
    for (Talk& talk : talks_) mark_ready(talk);
  }
  worked |= !ready_.empty();
  for (Talk* talk : std::exchange(ready_, {})) advance(*talk);
  return line_.flush(now) || worked;
}

/// Those that get anywhere and stall again go to the back.
void Usher::wake_stalled() {
  std::vector<Talk*> served;
  for (Talk* talk : std::exchange(stalled_, {})) {
    const size_t before = talk->tasks.size();
    talk->is_stalled = !begin_tasks(*talk);
    if (talk->is_stalled) talk->tasks.size() == before ? stalled_.push_back(talk) : served.push_back(talk);
    mark_ready(*talk);
  }
  stalled_.insert(stalled_.end(), served.begin(), served.end());
}

void Usher::advance(Talk& talk) {
  Agenda& agenda = *talk.agenda;
  if (agenda.abandoned) return release(talk);
  bool stalls = false;
  do {
    deliver(talk);
    stalls = !begin_tasks(talk);
  } while ((!talk.tasks.empty() && !talk.tasks.front()->is_open()) ||
           ((stalls || !talk.tasks.empty()) && fail_first(talk)));
  if (talk.tasks.empty() && !stalls) return release(talk);
  talk.is_ready = false;
  if (stalls && !std::exchange(talk.is_stalled, true)) stalled_.push_back(&talk);
  expire_at_ = std::min(expire_at_, due(talk));
}

void Usher::deliver(Talk& talk) {
  for (; !talk.tasks.empty() && !talk.tasks.front()->is_open(); talk.tasks.pop_front()) {
    const Task& task = *talk.tasks.front();
    const std::string_view reply = text_of(task.reply.view());
    if (needs_paillier(task.verb) && !reply.starts_with("-NOQUORUM") && !reply.starts_with("-UNCERTAIN"))
      talk.agenda->served_at = now_;
    talk.reply_bytes -= reply.size();
    talk.agenda->window = std::min(talk.agenda->window + 1, Agenda::widest_window);
    talk.agenda->answer(reply);
  }
}

Instant Usher::due(const Talk& talk) const {
  return std::max((*talk.agenda)[0].arrived, talk.agenda->served_at) + settings_.deadline;
}

std::string Usher::why_overdue(const Task& task) const {
  if (!line_.is_open()) return line_.obstacle();
  if (task.losses > 1) return fmt::format("too many conflicts: others spent its rights {} times in a row", task.losses);
  // A task that spends may have waited for its turn until just now.
  const bool is_replicas_fault = task.awaited != 0 && !(task.spending && now_ < answered_at_ + settings_.deadline / 2);
  return is_replicas_fault ? fmt::format("the replica {} did not answer in time", settings_.replica) : overworked;
}

/// The first order is open or stalled. True if it was overdue, or can never be begun.
bool Usher::fail_first(Talk& talk) {
  const crdt::Verb verb = (*talk.agenda)[0].command.call;
  const bool is_overdue = due(talk) <= now_;
  if (!talk.tasks.empty()) {
    if (!is_overdue) return false;
    performer_.give_up(*talk.tasks.front(), why_overdue(*talk.tasks.front()));
  } else if (const std::string unknown = line_.misnaming(); !unknown.empty()) {
    talk.agenda->fail("ERR " + unknown);
  } else if (!performer_.has_keys_for(verb) && !ciphers_->failure().empty()) {
    talk.agenda->fail(ciphers_->failure());
  } else if (is_overdue) {
    const std::string obstacle = obstacle_to(verb);
    talk.agenda->fail("NOQUORUM " + (obstacle.empty() ? overworked : obstacle));
  } else {
    return false;
  }
  return true;
}

bool Usher::begin_tasks(Talk& talk) {
  Agenda& agenda = *talk.agenda;
  while (talk.tasks.size() < std::min(agenda.size(), agenda.window) && !agenda.clogged() && !agenda.abandoned) {
    const Order& order = agenda[talk.tasks.size()];
    if (!is_for_usher(order) || (!talk.tasks.empty() && talk.tasks.back()->spending)) break;
    if (order.command.verb == Verb::say) {
      talk.tasks.emplace_back(std::make_shared<Task>())->reply.append(order.command.words[0]);
      talk.reply_bytes += order.command.words[0].size();
      continue;
    }
    const crdt::Verb verb = order.command.call;
    if (reads_sum(verb) && talk.sums == most_sums) break;
    if (!performer_.can_begin(verb)) return false;
    if (reads_sum(verb)) ++talk.sums;
    performer_.begin(talk.tasks.emplace_back(std::make_shared<Task>(Task{&talk, &order, talk.number, verb})));
  }
  return true;
}

void Usher::release(Talk& talk) {
  for (const std::shared_ptr<Task>& task : talk.tasks) performer_.take_back(*task);
  if (talk.is_stalled) std::erase(stalled_, &talk);
  const std::shared_ptr<Agenda> agenda = std::move(talk.agenda);
  talks_.erase(talk.place);
  agenda->engaged = false;
  hand_back_(agenda);
}

Instant Usher::deadline() const {
  return ready_.empty() ? std::min({expire_at_, line_.deadline(), ciphers_->deadline()}) : now_;
}

std::string Usher::obstacle_to(crdt::Verb verb) const {
  if (performer_.has_keys_for(verb)) return line_.obstacle();
  std::string cause = ciphers_->failure().empty() ? backend_.obstacle() : std::string(ciphers_->failure());
  return "this dealer does not have the tenant's keys yet" + (cause.empty() ? "" : ": " + cause);
}

std::string Usher::describe() const {
  const CounterCipher* counters = ciphers_->counters();
  return fmt::format("replica:{}\r\nreplica_reached:{:d}\r\npaillier_bits:{}\r\n", settings_.replica, line_.is_open(),
                     counters != nullptr ? 8 * counters->modulus().size() : 0);
}

}  // namespace sherd::dealer
