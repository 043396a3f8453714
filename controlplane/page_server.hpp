// Answers fetches, a peer's or this node's own, with pages read from the log.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "protocol/control_messages.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

class PageServer {
 public:
  struct Answer {
    NodeId asker;
    Fetched fetched;
  };

  explicit PageServer(LogRings& log) : log_(log) {}

  /// When too many wait, the oldest is dropped: its asker has most likely moved on, and asks again if not.
  void ask(NodeId asker, const Fetch& fetch);
  /// Starts the reads that there is room for. True if it started any.
  bool start_reads();
  std::optional<Answer> next_answer();

 private:
  struct Asked {
    NodeId asker;
    Fetch fetch;
  };

  LogRings& log_;
  std::deque<Asked> waiting_;
  std::map<uint64_t, Asked> reading_;
  uint64_t tickets_ = 0;
};

}  // namespace sherd
