#include "client/dealer/crdt/performer.hpp"

#include <fmt/format.h>

#include "base/codec.hpp"
#include "client/dealer/errors.hpp"

namespace sherd::dealer {
namespace {

using crdt::Status;
using crdt::Type;
using Do = crdt::Verb;

resp::ReplyWriter reply_to(Task& task) { return {task.reply, task.order->version}; }

std::string tampering(std::string_view replica) {
  return fmt::format("TAMPERED the replica {} gave a ciphertext that was altered, or is not this object's", replica);
}

std::string refusal(Status status, const Task& task, std::string_view replica) {
  const Words& words = task.order->command.words;
  switch (status) {
    case Status::wrong_type:
      return std::string(errors::wrong_type);
    case Status::not_created:
      return fmt::format("ERR the replica {} knows no bounded counter of that name: see BOUND.CREATE", replica);
    case Status::no_such_node:
      if (words.size() < 2 || words[1] == replica) return "ERR a replica cannot transfer rights to itself";
      return fmt::format("ERR '{}' is not a member of the cluster", words[1]);
    case Status::out_of_memory:
      return fmt::format("OOM the CRDTs of the replica {} have reached its [crdt] max_memory", replica);
    case Status::disk_full:
      return fmt::format("ERR the disk of the replica {} is full", replica);
    case Status::too_large:
      return is_update(task.verb) ? fmt::format("ERR the set is at its limit of {} bytes", limits::crdt_set_bytes)
                                  : fmt::format("ERR the reply is over the limit of {} bytes", limits::reply_bytes);
    case Status::bad_ciphertext:
      return fmt::format("TAMPERED the replica {} holds a counter that was altered, or is under another key", replica);
    case Status::unsure_of_rights:
      return fmt::format(
          "NORIGHTS the journal of the replica {} was damaged, so it spends no rights until it has heard from every "
          "member",
          replica);
    default:
      return fmt::format("ERR the replica {} gave an answer that this dealer does not understand", replica);
  }
}

}  // namespace

bool Performer::has_keys_for(Do verb) const {
  return ciphers_.values() != nullptr && (!needs_paillier(verb) || ciphers_.counters() != nullptr);
}

bool Performer::can_begin(Do verb) const {
  return line_.has_room() && has_keys_for(verb) && (!encrypts_amount(verb) || ciphers_.counters()->can_encrypt());
}

void Performer::begin(const std::shared_ptr<Task>& task) {
  const Command& command = task->order->command;
  const Words& words = command.words;
  ValueCipher& values = *ciphers_.values();
  CounterCipher* counters = ciphers_.counters();
  const Do verb = task->verb;
  const crdt::Tag& tag = task->tag = values.tag_of(words[0]);
  if (needs_paillier(verb)) line_.set_modulus(counters->modulus());
  switch (verb) {
    case Do::set:
      return send(task, {verb, tag, values.seal(tag, Type::last_writer, words[1])});
    case Do::multi_set:
      return send(task, {verb, tag, values.seal(tag, Type::multi_value, words[1])});
    case Do::add_member:
    case Do::remove_member:
    case Do::has_member:
      for (size_t index = 1; index < words.size(); ++index)
        send(task, {verb, tag, values.seal(tag, Type::set, words[index])});
      return;
    case Do::increment:
      return send(task, {verb, tag, counters->encrypt(tag, Type::counter, command.number)});
    case Do::gain:
      return send(task, {verb, tag, counters->encrypt(tag, Type::bounded, command.number)});
    case Do::create_bound:
      return create_bound(task);
    case Do::spend:
    case Do::transfer:
      task->spending =
          std::make_unique<crdt::Call>(crdt::Call{verb, tag, counters->encrypt(tag, Type::bounded, -command.number)});
      if (verb == Do::transfer) {
        task->spending->credit = counters->encrypt(tag, Type::bounded, command.number);
        task->spending->node = words[1];
      }
      spenders_[tag].push_back(task);
      if (spenders_[tag].size() == 1) send(task, {Do::rights, tag});
      return;
    default:
      return send(task, {.verb = verb, .tag = tag, .node = std::string(words.size() > 1 ? words[1] : "")});
  }
}

void Performer::send(const std::shared_ptr<Task>& task, crdt::Call call) {
  ++task->awaited;
  task->in_doubt |= is_update(call.verb);
  line_.call(std::move(call), task);
}

void Performer::create_bound(const std::shared_ptr<Task>& task) {
  const Bytes bound = encode(task->order->command.number);
  send(task, {Do::create_bound, task->tag, ciphers_.values()->seal(task->tag, Type::bounded, text_of(bound.view()))});
}

void Performer::take(const std::shared_ptr<Task>& task, Do verb, const crdt::Answer* answer) {
  if (!task->is_open()) return;
  if (answer == nullptr) {
    return give_up(*task, task->in_doubt
                              ? fmt::format("the replica {} has ended this dealer's session", settings_.replica)
                              : fmt::format("the connection to the replica {} broke", settings_.replica));
  }
  --task->awaited;
  const Status status = answer->status;
  if (verb == Do::add_member || verb == Do::remove_member || verb == Do::has_member) return take_member(*task, status);
  task->in_doubt = false;
  if (spends(verb) && status == Status::conflict) {
    ++task->losses;
    return send(task, {Do::rights, task->tag});
  }
  if (verb == Do::create_bound && status == Status::unchanged) return take_bound(task, *answer);
  if (status != Status::done) return fail(*task, refusal(status, *task, settings_.replica));
  if (reads_sum(verb)) return take_sum(task, *answer);
  if (!is_update(verb)) return take_values(*task, *answer);
  reply_to(*task).ok();
  finish(*task);
}

/// Until the last answer, the reply holds the first refusal.
void Performer::take_member(Task& task, Status status) {
  if (status == Status::done) ++task.changed;
  if (status > Status::unchanged && task.reply.empty()) task.reply.append(refusal(status, task, settings_.replica));
  if (task.awaited != 0) return;
  if (!task.reply.empty()) {
    const std::string_view error = text_of(task.reply.view());
    return fail(task, task.changed == 0 ? std::string(error)
                                        : fmt::format("{}; {} of the members took effect", error, task.changed));
  }
  reply_to(task).integer(task.changed);
  finish(task);
}

void Performer::take_values(Task& task, const crdt::Answer& answer) {
  const Type type = task.verb == Do::get ? Type::last_writer : task.verb == Do::members ? Type::set : Type::multi_value;
  const auto values = ciphers_.values()->open(task.tag, type, answer.values);
  if (!values || (type == Type::last_writer && values->size() > 1)) return fail(task, tampering(settings_.replica));
  resp::ReplyWriter reply = reply_to(task);
  if (type == Type::set) reply.set(values->size());
  if (type == Type::multi_value) reply.array(values->size());
  if (type == Type::last_writer && values->empty()) reply.null();
  for (const std::string_view value : *values) reply.bulk(value);
  finish(task);
}

std::optional<int64_t> Performer::open_bound(const Task& task, const Bytes& sealed) {
  const auto values = ciphers_.values()->open(task.tag, Type::bounded, {&sealed, 1});
  return values ? decode<int64_t>(bytes_of(values->front())) : std::nullopt;
}

void Performer::take_bound(const std::shared_ptr<Task>& task, const crdt::Answer& answer) {
  // An answer that is given again has only its status. Creating what exists changes nothing.
  if (answer.bound.empty() && task->losses++ == 0) return create_bound(task);
  if (answer.bound.empty()) return fail(*task, "ERR the bounded counter exists already");
  const std::optional<int64_t> bound = open_bound(*task, answer.bound);
  if (!bound) return fail(*task, tampering(settings_.replica));
  if (*bound != task->order->command.number)
    return fail(*task, fmt::format("ERR the bounded counter exists already, with the bound {}", *bound));
  reply_to(*task).ok();
  finish(*task);
}

void Performer::take_sum(const std::shared_ptr<Task>& task, const crdt::Answer& answer) {
  // The two kinds have different marks, so a sum whose bound is left out does not pass for a plain counter's.
  const Type type = task->verb == Do::count && answer.bound.empty() ? Type::counter : Type::bounded;
  const std::optional<int64_t> bound = type == Type::counter ? 0 : open_bound(*task, answer.bound);
  if (!bound || answer.values.size() > 1) return fail(*task, tampering(settings_.replica));
  const int64_t start = task->verb == Do::count ? *bound : 0;
  if (answer.values.empty()) return use_sum(task, start, answer.guard);
  ciphers_.counters()->decrypt(
      task->tag, type, answer.values[0], task,
      [this, asker = std::weak_ptr(task), start, guard = answer.guard](std::optional<__int128> sum) {
        const std::shared_ptr<Task> waiting = asker.lock();
        if (!waiting || !waiting->is_open()) return;
        __int128 whole = 0;
        if (!sum || __builtin_add_overflow(*sum, start, &whole)) return fail(*waiting, tampering(settings_.replica));
        use_sum(waiting, whole, guard);
      });
}

void Performer::use_sum(const std::shared_ptr<Task>& task, __int128 sum, const crdt::Dot& guard) {
  if (task->spending) {
    if (const int64_t amount = task->order->command.number; sum < amount) {
      return fail(*task, fmt::format("NORIGHTS too few rights: the replica {} has {}, and this takes {}",
                                     settings_.replica, sum, amount));
    }
    task->spending->guard = guard;
    return send(task, *task->spending);
  }
  if (sum < INT64_MIN || sum > INT64_MAX)
    return fail(*task, fmt::format("ERR the sum is {}, which is out of range for an integer reply", sum));
  reply_to(*task).integer(static_cast<int64_t>(sum));
  finish(*task);
}

void Performer::fail(Task& task, std::string_view error) {
  task.reply.clear();
  reply_to(task).error(error);
  finish(task);
}

void Performer::give_up(Task& task, std::string_view reason) {
  fail(task, task.in_doubt ? fmt::format("UNCERTAIN {}; the command may have been applied", reason)
                           : fmt::format("NOQUORUM {}", reason));
}

void Performer::finish(Task& task) {
  finished_(*task.talk, task);
  take_back(task);
}

void Performer::take_back(Task& task) {
  task.talk = nullptr;
  task.order = nullptr;
  if (!task.spending) return;
  task.spending.reset();
  const auto queue = spenders_.find(task.tag);
  const bool had_turn = queue->second.front().get() == &task;
  std::erase_if(queue->second, [&](const auto& each) { return each.get() == &task; });
  if (queue->second.empty()) {
    spenders_.erase(queue);
  } else if (had_turn) {
    send(queue->second.front(), {Do::rights, queue->first});
  }
}

}  // namespace sherd::dealer
