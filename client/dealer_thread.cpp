#include "client/dealer_thread.hpp"

#include <map>

#include "client/blocked_signals.hpp"
#include "client/dealer/dealer.hpp"
#include "client/problem.hpp"
#include "client/process_gate.hpp"

namespace sherd::client {
namespace {

void run_with_pass(const std::function<void()>& work) {
  const GatePass pass;
  if (pass.process_is_exiting()) throw Error("the process is exiting");
  work();
}

}  // namespace

/// On its caller's stack.
struct DealerThread::Request {
  Talk talk = no_talk;
  std::span<const std::string_view> words;
  /// Whether the talk ends with it.
  bool stands_alone = false;

  std::condition_variable finished;
  sherd_status status = SHERD_PENDING;
  /// Only with SHERD_OK.
  Reply reply;
};

struct DealerThread::Parts {
  struct Open {
    std::unique_ptr<dealer::Conversation> conversation;
    ReplyReader reader;
    /// The reply to its HELLO is still to come.
    bool greeting = true;
    Request* request = nullptr;
  };

  Parts(const dealer::Bundle& bundle, EventLoop& loop, dealer::Worker& worker)
      : network(open_tls_network(bundle.tls, std::nullopt, loop)),
        dealer(*network, randomness, bundle.settings, dealer::tenant_ciphers(worker)) {}

  SystemRandomness randomness;
  std::unique_ptr<TlsNetwork> network;
  dealer::Dealer dealer;
  std::map<Talk, Open> talks;
  /// Taken from the queue, and not yet begun.
  std::vector<Request*> taken;
  std::vector<Talk> answered;
};

std::shared_ptr<DealerThread> DealerThread::start(const dealer::Bundle& bundle) {
  return {new DealerThread(bundle), [](DealerThread* thread) {
            if (!thread->inherited()) delete thread;
          }};
}

DealerThread::DealerThread(const dealer::Bundle& bundle) : worker_(loop_.doorbell(), run_with_pass) {
  {
    const GatePass pass;
    if (pass.process_is_exiting()) throw Problem(SHERD_FAILED, "the process is exiting");
    try {
      parts_ = std::make_unique<Parts>(bundle, loop_, worker_);
    } catch (const Error& error) {
      throw Problem(SHERD_INVALID, "{}", error.what());
    }
  }
  loop_.add(*this);
  const BlockedSignals blocked;
  thread_ = std::thread([this] { serve(); });
}

DealerThread::~DealerThread() { close(); }

void DealerThread::close() {
  if (!thread_.joinable()) return;
  loop_.stop();
  thread_.join();
  worker_.stop();
  const GatePass pass;
  // Streams cannot be freed once OpenSSL has been.
  if (pass.process_is_exiting()) std::ignore = parts_.release();
  parts_.reset();
}

Reply DealerThread::run(Talk talk, std::span<const std::string_view> words) {
  Request request{talk != no_talk ? talk : begin_talk(), words, talk == no_talk};
  std::unique_lock lock(mutex_);
  if (refusal_ != SHERD_OK) throw Problem(refusal_, "{}", reason_.data());
  requests_.push_back(&request);
  loop_.doorbell().ring();
  request.finished.wait(lock, [&] { return request.status != SHERD_PENDING; });
  if (request.status == SHERD_INVALID) throw Problem(SHERD_INVALID, "an earlier command has ended this conversation");
  if (request.status != SHERD_OK) throw Problem(request.status, "{}", reason_.data());
  return std::move(request.reply);
}

void DealerThread::end_talk(Talk talk) {
  const std::scoped_lock lock(mutex_);
  if (refusal_ != SHERD_OK) return;
  ended_talks_.push_back(talk);
  loop_.doorbell().ring();
}

void DealerThread::serve() {
  try {
    loop_.run();
    give_up(SHERD_INVALID, "the dealer is closed");
  } catch (const std::exception& error) {
    give_up(SHERD_FAILED, error.what());
  }
}

/// It allocates nothing, since memory may be what has run out.
void DealerThread::give_up(sherd_status for_later_calls, const char* reason) {
  const std::scoped_lock lock(mutex_);
  refusal_ = for_later_calls;
  std::string_view(reason).copy(reason_.data(), reason_.size() - 1);
  const auto fail = [](Request* request, sherd_status status) {
    if (request == nullptr) return;
    request->status = status;
    request->finished.notify_one();
  };
  for (auto& [talk, open] : parts_->talks) fail(std::exchange(open.request, nullptr), SHERD_UNCERTAIN);
  for (Request* request : std::exchange(parts_->taken, {})) fail(request, SHERD_FAILED);
  for (Request* request : std::exchange(requests_, {})) fail(request, SHERD_FAILED);
}

bool DealerThread::poll(Instant now) {
  const GatePass pass;
  if (pass.process_is_exiting()) throw Error("the process is exiting");
  Parts& parts = *parts_;
  std::vector<Talk> ended;
  {
    const std::scoped_lock lock(mutex_);
    parts.taken.swap(requests_);
    ended.swap(ended_talks_);
  }
  for (const Talk talk : ended) parts.talks.erase(talk);
  const bool any_taken = !parts.taken.empty();
  // The callers all wait, so their commands are concurrent, and any order will do.
  while (!parts.taken.empty()) begin(*parts.taken.back(), now);
  const bool worked = parts.dealer.poll(now);
  for (const Talk talk : std::exchange(parts.answered, {})) collect(talk);
  return worked || any_taken;
}

Instant DealerThread::deadline() const { return parts_->dealer.deadline(); }

void DealerThread::begin(Request& request, Instant now) {
  Parts& parts = *parts_;
  Parts::Open& open = parts.talks[request.talk];
  if (!open.conversation) {
    open.conversation = parts.dealer.open();
    open.conversation->on_reply([&parts, talk = request.talk] { parts.answered.push_back(talk); });
    constexpr std::array<std::string_view, 2> hello{"HELLO", "3"};
    open.conversation->submit(hello, now);
  }
  parts.taken.pop_back();
  if (open.conversation->over()) return finish(request, SHERD_INVALID, {});
  open.request = &request;
  open.conversation->submit(request.words, now);
}

void DealerThread::collect(Talk talk) {
  const auto found = parts_->talks.find(talk);
  if (found == parts_->talks.end()) return;
  Parts::Open& open = found->second;
  const std::string_view bytes = open.conversation->replies();
  open.reader.feed(bytes);
  open.conversation->consume(bytes.size());
  if (open.greeting && open.reader.take()) open.greeting = false;
  std::optional<Reply> reply = open.reader.take();
  if (!reply) return;
  SHERD_ASSERT(open.request != nullptr);
  Request& request = *std::exchange(open.request, nullptr);
  if (request.stands_alone) parts_->talks.erase(found);
  finish(request, SHERD_OK, std::move(*reply));
}

void DealerThread::finish(Request& request, sherd_status status, Reply reply) {
  // With the lock held, since the request is gone as soon as its caller sees the status.
  const std::scoped_lock lock(mutex_);
  request.reply = std::move(reply);
  request.status = status;
  request.finished.notify_one();
}

}  // namespace sherd::client
