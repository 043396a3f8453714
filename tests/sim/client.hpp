// A RESP client on a simulated stream. It never retries, so every outcome is seen as it happened.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "link/stream.hpp"

namespace sherd::sim {

/// Takes one reply off the front, in the form of Client::reply(). With none whole, `input` is of no more use.
std::optional<std::string> take_reply(std::string_view& input);

class Client {
 public:
  explicit Client(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  void send(const std::vector<std::string>& command);
  /// The next reply, if it has all arrived: "OK", "7", "(nil)", a value, or an error with its leading '-'.
  /// An array is its elements, each on a line.
  std::optional<std::string> reply();
  bool disconnected() const { return stream_->ended(); }
  /// Part of a command is still to be sent, or part of a reply to come.
  bool under_way() const { return !output_.empty() || !input_.empty(); }

 private:
  void move_bytes();

  std::unique_ptr<Stream> stream_;
  std::string output_;
  size_t written_ = 0;
  Buffer input_;
};

}  // namespace sherd::sim
