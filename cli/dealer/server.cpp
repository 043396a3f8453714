#include "cli/dealer/server.hpp"

#include "protocol/resp/reply_writer.hpp"

namespace sherd::cli {
namespace {

constexpr size_t accepts_per_poll = 64;

}  // namespace

bool DealerServer::poll(Instant now) {
  const bool accepted = accept();
  if (ready_.empty()) return accepted;
  for (const Place place : std::exchange(ready_, {})) {
    place->ready = false;
    if (!serve(place, now)) connections_.erase(place);
  }
  return true;
}

bool DealerServer::accept() {
  for (size_t count = 0; count < accepts_per_poll; ++count) {
    std::unique_ptr<Stream> stream = listener_->accept();
    if (!stream) return count != 0;
    if (connections_.size() >= most_connections_) {
      stream->write(bytes_of("-ERR max number of clients reached\r\n"));
      continue;
    }
    const auto place = connections_.insert(connections_.end(), {std::move(stream), dealer_.open()});
    place->stream->on_ready([this, place] { mark_ready(place); });
    place->conversation->on_reply([this, place] { mark_ready(place); });
    mark_ready(place);
  }
  return true;
}

void DealerServer::mark_ready(Place place) {
  if (!std::exchange(place->ready, true)) ready_.push_back(place);
}

bool DealerServer::serve(Place place, Instant now) {
  Connection& connection = *place;
  Stream& stream = *connection.stream;
  dealer::Conversation& conversation = *connection.conversation;
  if (!conversation.replies().empty() && !conversation.replies_can_wait())
    conversation.consume(stream.write(bytes_of(conversation.replies())));
  const bool more = read(connection, now);
  if (!stream.failure().empty()) return false;

  if (conversation.unanswered() == 0 && conversation.replies().empty()) {
    if (!connection.last_words.empty()) stream.write(bytes_of(connection.last_words));
    if (!connection.last_words.empty() || conversation.over() || stream.ended()) return false;
  }
  if (more) mark_ready(place);
  return true;
}

bool DealerServer::read(Connection& connection, Instant now) {
  const auto listens = [&] { return connection.last_words.empty() && !connection.conversation->full(); };
  Buffer& input = connection.input;
  if (!input.empty() && listens()) input.erase_front(submit(connection, text_of(input.view()), now));
  if (!listens()) return false;

  const size_t count = connection.stream->read(chunk_.span());
  const ByteView fresh = chunk_.view().first(count);
  if (input.empty()) {
    input = {};
    input.append(fresh.subspan(submit(connection, text_of(fresh), now)));
  } else if (count != 0) {
    input.append(fresh);
    input.erase_front(submit(connection, text_of(input.view()), now));
  }
  // The end of the stream may have come with these bytes, and nothing would announce it again.
  return count != 0;
}

size_t DealerServer::submit(Connection& connection, std::string_view input, Instant now) {
  dealer::Conversation& conversation = *connection.conversation;
  size_t used = 0;
  while (used < input.size() && !conversation.full()) {
    const size_t most_bytes =
        conversation.authenticated() ? limits::command_bytes : limits::unauthenticated_command_bytes;
    const resp::Parse parse = connection.parser.parse(input.substr(used), parsed_, most_bytes);
    if (parse == resp::Parse::incomplete) break;
    if (parse != resp::Parse::complete) {
      Buffer error;
      resp::ReplyWriter(error, resp::Version::resp2).error("ERR Protocol error: " + parsed_.problem);
      connection.last_words = text_of(error.view());
      return input.size();
    }
    used += parsed_.size;
    if (!parsed_.arguments.empty()) conversation.submit(parsed_.arguments, now);
  }
  return used;
}

}  // namespace sherd::cli
