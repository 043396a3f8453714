#include "controlplane/page_server.hpp"

namespace sherd {
namespace {

constexpr size_t most_waiting = 64;
/// Each may hold a page in memory.
constexpr size_t most_reading = 4;

}  // namespace

void PageServer::ask(NodeId asker, const Fetch& fetch) {
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back({asker, fetch});
}

bool PageServer::start_reads() {
  bool started = false;
  for (; !waiting_.empty() && reading_.size() < most_reading; waiting_.pop_front()) {
    const Asked& asked = waiting_.front();
    reading_.emplace(++tickets_, asked);
    log_.reads.push(LogRead{tickets_, asked.fetch.log, asked.fetch.first, asked.fetch.last});
    started = true;
  }
  return started;
}

std::optional<PageServer::Answer> PageServer::next_answer() {
  std::optional<LogReadResult> result = log_.pages.pop();
  if (!result) return std::nullopt;
  const auto asked = reading_.extract(result->ticket);
  SHERD_ASSERT(!asked.empty());
  return Answer{asked.mapped().asker, {asked.mapped().fetch.ticket, std::move(result->page)}};
}

}  // namespace sherd
