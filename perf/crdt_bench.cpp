// Loads a dealer on loopback with one of the workloads of crdt_workloads.hpp, and prints the operations a second. They
// are encoded beforehand, so that it takes little from the cores. It fails at the first error or missing value.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "perf/crdt_workloads.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t prepared_operations = 40'000;
constexpr int patience_ms = 60'000;

/// Goes round and round its script.
class Client {
 public:
  Client(uint16_t port, std::vector<Operation> script)
      : socket_(connect_to_loopback(port)), script_(std::move(script)) {}

  int descriptor() const { return socket_.get(); }
  size_t under_way() const { return begun_ - done_; }

  void begin(size_t operations) {
    output_.clear();
    for (; operations != 0; --operations) output_ += script_[begun_++ % script_.size()].commands;
    if (std::cmp_not_equal(send(socket_.get(), output_.data(), output_.size(), MSG_NOSIGNAL), output_.size())) {
      throw Error("cannot send to the dealer: {}", describe_errno(errno));
    }
  }

  /// Returns how many operations that has finished.
  size_t receive() {
    static std::array<char, 256 * 1024> bytes;
    const ssize_t count = read(socket_.get(), bytes.data(), bytes.size());
    if (count <= 0) throw Error("the dealer has closed the connection");
    input_.append(bytes.data(), static_cast<size_t>(count));
    const size_t before = done_;
    std::string_view rest = input_;
    while (take_item(rest)) {
      if (--items_ != 0) continue;
      items_ = 1;
      if (++replies_ != script_[done_ % script_.size()].replies) continue;
      replies_ = 0;
      ++done_;
    }
    input_.erase(0, input_.size() - rest.size());
    return done_ - before;
  }

 private:
  bool take_item(std::string_view& rest) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) return false;
    const std::string_view line = rest.substr(0, end - 1);
    if (line.starts_with('-') || line == "$-1") throw Error("a command got the reply {}", line);
    const auto number = [&] { return static_cast<size_t>(resp::parse_integer(line.substr(1)).value()); };
    const size_t size = end + 1 + (line.starts_with('$') ? number() + 2 : 0);
    if (size > rest.size()) return false;
    if (line.starts_with('*')) items_ += number();
    rest.remove_prefix(size);
    return true;
  }

  Descriptor socket_;
  std::vector<Operation> script_;
  size_t begun_ = 0;
  size_t done_ = 0;
  /// What has come of the next operation's replies, and what is left of the next reply.
  size_t replies_ = 0;
  size_t items_ = 1;
  std::string input_;
  std::string output_;
};

void populate(uint16_t port, const Workload& workload) {
  constexpr size_t depth = 50;
  std::vector<Operation> script(workload.objects);
  for (size_t object = 0; object < script.size(); ++object) script[object] = workload.make(object);
  Client client(port, std::move(script));
  for (size_t begun = 0; begun < workload.objects; begun += depth) {
    client.begin(std::min(depth, workload.objects - begun));
    while (client.under_way() != 0) client.receive();
  }
}

/// A quarter of the window is added in front, as a ramp.
double operations_per_second(std::vector<Client>& clients, size_t depth, std::chrono::milliseconds window) {
  std::vector<pollfd> sockets;
  for (Client& client : clients) {
    sockets.push_back({client.descriptor(), POLLIN, 0});
    client.begin(depth);
  }
  const Clock::time_point start = Clock::now() + window / 4;
  size_t done = 0;
  while (std::ranges::any_of(clients, &Client::under_way)) {
    if (poll(sockets.data(), sockets.size(), patience_ms) <= 0) throw Error("the dealer does not answer");
    const Clock::time_point now = Clock::now();
    for (size_t index = 0; index < clients.size(); ++index) {
      const size_t finished = sockets[index].revents != 0 ? clients[index].receive() : 0;
      if (finished == 0 || now >= start + window) continue;
      done += now >= start ? finished : 0;
      clients[index].begin(finished);
    }
  }
  return static_cast<double>(done) / std::chrono::duration<double>(window).count();
}

void run(const std::vector<std::string_view>& arguments) {
  const auto workloads = crdt_workloads();
  const auto number = [&](size_t index) {
    const int64_t value = resp::parse_integer(arguments[index]).value_or(0);
    if (value < 1 || value > UINT16_MAX) throw Error("{} is not a number from 1 to {}", arguments[index], UINT16_MAX);
    return static_cast<uint16_t>(value);
  };
  if ((arguments.size() != 2 && arguments.size() != 5) || !workloads.contains(arguments[1])) {
    throw Error("usage: crdt_bench PORT WORKLOAD, to populate, and then with CLIENTS DEPTH MILLISECONDS added");
  }
  const Workload& workload = workloads.find(arguments[1])->second;
  if (arguments.size() == 2) return populate(number(0), workload);
  Dice dice(std::random_device{}());
  std::vector<Client> clients;
  while (clients.size() < number(2)) {
    std::vector<Operation> script(prepared_operations / number(2) + 1);
    for (Operation& operation : script) operation = workload.use(dice() % workload.objects, dice);
    clients.emplace_back(number(0), std::move(script));
  }
  fmt::print("{:.1f}\n", operations_per_second(clients, number(3), std::chrono::milliseconds(number(4))));
}

}  // namespace
}  // namespace sherd

int main(int count, char** arguments) {
  try {
    sherd::run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "crdt_bench: {}\n", error.what());
    return 1;
  }
}
