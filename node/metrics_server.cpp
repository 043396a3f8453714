#include "node/metrics_server.hpp"

#include <httplib.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/patience.hpp"

namespace sherd {
namespace {

constexpr Duration longest_wait = 5s;
constexpr size_t threads = 4;
constexpr int ok = 200;
constexpr int unavailable = 503;

class MetricsServer final : public Stage {
 public:
  MetricsServer(const Address& address, EventLoop& loop, std::function<Vitals()> measure)
      : loop_(loop), measure_(std::move(measure)) {
    route("/metrics", [](const Vitals& vitals, httplib::Response& response) {
      response.set_content(format_metrics(vitals), "text/plain; version=0.0.4; charset=utf-8");
    });
    route("/livez", [](const Vitals&, httplib::Response& response) { answer(response, ok, "live"); });
    route("/readyz", [](const Vitals& vitals, httplib::Response& response) {
      const std::string reason = reason_not_ready(vitals);
      reason.empty() ? answer(response, ok, "ready") : answer(response, unavailable, "not ready: " + reason);
    });
    server_.new_task_queue = [] { return new httplib::ThreadPool(threads); };
    // A connection has a thread to itself, so none may stay.
    server_.set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1).set_write_timeout(1);
    server_.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      if (request.method == "GET" || request.method == "HEAD") return httplib::Server::HandlerResponse::Unhandled;
      answer(response, 405, "only GET is served");
      return httplib::Server::HandlerResponse::Handled;
    });
    // The library would let two nodes share a port.
    server_.set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    const int code =
        retry_while_busy(EADDRINUSE, [&] { return server_.bind_to_port(address.host_text(), address.port) ? 0 : -1; });
    if (code != 0)
      throw Error("cannot serve metrics on {}: {}. Change metrics.address, or remove it", address.text(),
                  describe_errno(code));
    listener_ = std::jthread([this] {
      server_.listen_after_bind();
      ended_ = true;
    });
    // Until then, stop() would do nothing.
    while (!server_.is_running() && !ended_) std::this_thread::yield();
  }

  ~MetricsServer() override {
    publish(std::nullopt, UINT64_MAX);
    server_.stop();
  }

  bool poll(Instant) override {
    const uint64_t asked = asked_;
    if (asked == answered_) return false;
    publish(measure_(), asked);
    return true;
  }

 private:
  static void answer(httplib::Response& response, int status, const std::string& line) {
    response.status = status;
    response.set_content(line + "\n", "text/plain");
  }

  void route(const std::string& path, void (*respond)(const Vitals&, httplib::Response&)) {
    server_.Get(path, [this, respond](const httplib::Request&, httplib::Response& response) {
      const std::optional<Vitals> vitals = ask();
      vitals ? respond(*vitals, response) : answer(response, unavailable, "the node's control loop does not answer");
    });
  }

  void publish(std::optional<Vitals> vitals, uint64_t through) {
    const std::scoped_lock lock(mutex_);
    latest_ = std::move(vitals);
    answered_ = through;
    published_.notify_all();
  }

  std::optional<Vitals> ask() {
    const uint64_t question = ++asked_;
    loop_.doorbell().ring();
    std::unique_lock lock(mutex_);
    return published_.wait_for(lock, longest_wait, [&] { return answered_ >= question; }) ? latest_ : std::nullopt;
  }

  EventLoop& loop_;
  std::function<Vitals()> measure_;
  std::atomic<uint64_t> asked_ = 0;
  std::mutex mutex_;
  std::condition_variable published_;
  /// Only the loop's thread changes these, under the lock.
  uint64_t answered_ = 0;
  std::optional<Vitals> latest_;
  std::atomic<bool> ended_ = false;
  httplib::Server server_;
  std::jthread listener_;
};

}  // namespace

std::unique_ptr<Stage> serve_metrics(const Address& address, EventLoop& loop, std::function<Vitals()> measure) {
  return std::make_unique<MetricsServer>(address, loop, std::move(measure));
}

}  // namespace sherd
