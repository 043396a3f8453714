// Turns tasks into calls, and answers into replies.
//
// To spend rights, it reads them, checks the amount, and sends it with the guard that came with them. If another dealer
// has spent in between, it starts again. This dealer's own tasks take turns at each counter.
#pragma once

#include <map>

#include "client/dealer/crdt/cipher.hpp"
#include "client/dealer/crdt/replica_line.hpp"

namespace sherd::dealer {

class Performer {
 public:
  /// Is told of each task as it finishes. It must only take note.
  using Finished = std::function<void(Talk&, const Task&)>;

  Performer(ReplicaLine& line, Ciphers& ciphers, const Settings& settings, Finished finished)
      : line_(line), ciphers_(ciphers), settings_(settings), finished_(std::move(finished)) {}

  bool has_keys_for(crdt::Verb verb) const;
  bool can_begin(crdt::Verb verb) const;
  void begin(const std::shared_ptr<Task>& task);
  /// As ReplicaLine::Receiver.
  void take(const std::shared_ptr<Task>& task, crdt::Verb verb, const crdt::Answer* answer);

  /// These two end a task that is open. Its calls may still be carried out.
  void fail(Task& task, std::string_view error);
  void give_up(Task& task, std::string_view reason);
  /// Ends one with no reply.
  void take_back(Task& task);

 private:
  void send(const std::shared_ptr<Task>& task, crdt::Call call);
  void create_bound(const std::shared_ptr<Task>& task);
  void take_member(Task& task, crdt::Status status);
  void take_values(Task& task, const crdt::Answer& answer);
  void take_bound(const std::shared_ptr<Task>& task, const crdt::Answer& answer);
  void take_sum(const std::shared_ptr<Task>& task, const crdt::Answer& answer);
  void use_sum(const std::shared_ptr<Task>& task, __int128 sum, const crdt::Dot& guard);
  std::optional<int64_t> open_bound(const Task& task, const Bytes& sealed);
  void finish(Task& task);

  ReplicaLine& line_;
  Ciphers& ciphers_;
  const Settings& settings_;
  Finished finished_;
  /// The open tasks that spend each counter's rights. It is the turn of the first.
  std::map<crdt::Tag, std::deque<std::shared_ptr<Task>>> spenders_;
};

}  // namespace sherd::dealer
