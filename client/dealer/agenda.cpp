#include "client/dealer/agenda.hpp"

namespace sherd::dealer {
namespace {

constexpr size_t kept_reply_bytes = 64 * KiB;
constexpr size_t longest_preamble_bytes = 4 * KiB;

}  // namespace

void Agenda::add(Order order) {
  held_bytes_ += order.held_bytes;
  orders_.push_back(std::move(order));
}

void Agenda::answer(std::string_view reply) {
  replies_.append(reply);
  finish_first();
}

void Agenda::fail(std::string_view error) {
  const Order& order = orders_.front();
  const Command& command = order.command;
  if (command.verb == Verb::say) return answer(command.words[0]);
  // An EXEC may be on its way already, and must not run unguarded.
  if (command.verb == Verb::watch) {
    for (size_t index = 0; index < command.keys(); ++index) watches.emplace(command.key(index), std::nullopt);
  }
  resp::ReplyWriter(replies_, order.version).error(error);
  finish_first();
}

void Agenda::finish_first() {
  if (orders_.front().ends_watches) watches.clear();
  has_news_ |= !orders_.front().is_preamble;
  held_bytes_ -= orders_.front().held_bytes;
  orders_.pop_front();
  if (notify) notify();
}

bool Agenda::awaits_exec() const {
  return !has_news_ && replies().size() <= longest_preamble_bytes && !orders_.empty() &&
         orders_.front().command.verb == Verb::exec;
}

void Agenda::consume(size_t bytes) {
  SHERD_ASSERT(bytes <= replies().size());
  consumed_ += bytes;
  has_news_ &= !replies().empty();
  if (2 * consumed_ < replies_.size()) return;
  replies_.erase_front(std::exchange(consumed_, 0));
  if (replies_.empty() && replies_.capacity() > kept_reply_bytes) replies_ = {};
}

}  // namespace sherd::dealer
