// The TPC-B-like workload of Belisarius, against a dealer on loopback. Each transaction adds one amount to an account,
// its teller and its branch. Each client has a branch to itself and one transaction under way, so none ever conflicts.
// Prints the transactions a second, and fails unless all the books balance afterwards.
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <random>
#include <vector>

#include "perf/loopback_client.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned tellers = 10;
constexpr unsigned accounts = 100;
constexpr int64_t largest_amount = 999'999;
constexpr int patience_ms = 60'000;

enum class Way { add, rewrite, watch };

/// Every reply that it expects is one line, so it only counts lines.
class Client {
 public:
  Client(uint16_t port, Way way, std::string branch, uint64_t seed)
      : socket_(connect_to_loopback(port)), way_(way), branch_(std::move(branch)), dice_(seed) {}

  int descriptor() const { return socket_.get(); }

  void begin() {
    keys_ = {key('a', dice_() % accounts), key('t', dice_() % tellers), key('b', 0)};
    amount_ = std::uniform_int_distribution(-largest_amount, largest_amount)(dice_);
    reading_ = way_ != Way::add;
    if (!reading_) return commit();
    std::string out;
    if (way_ == Way::watch) append_command(out, {"WATCH", keys_[0], keys_[1], keys_[2]});
    for (const std::string& name : keys_) append_command(out, {"INT.GET", name});
    ask(out, keys_.size() + (way_ == Way::watch ? 1 : 0));
  }

  /// True once the transaction is done.
  bool advance() {
    if (!receive()) return false;
    if (std::exchange(reading_, false)) {
      commit();
      return false;
    }
    total_ += amount_;
    return true;
  }

  /// The bank is the same in each run, so its books may begin at any balance.
  void open_books() {
    while (!receive()) continue;
    total_ = numbers_.front();
  }

  void audit() {
    while (!receive()) continue;
    if (numbers_ != std::vector(3, total_)) throw Error("the books of {} do not balance", branch_);
  }

  /// Before each of those two.
  void ask_for_sums() {
    std::string out;
    for (const auto& [kind, count] : {std::pair('a', accounts), std::pair('t', tellers), std::pair('b', 1U)}) {
      std::vector<std::string> words{"INT.SUM"};
      for (unsigned number = 0; number < count; ++number) words.push_back(key(kind, number));
      append_command(out, words);
    }
    ask(out, 3);
  }

 private:
  std::string key(char kind, uint64_t number) const { return fmt::format("{}:{}{}", branch_, kind, number); }

  void commit() {
    std::string out;
    append_command(out, {"MULTI"});
    for (size_t index = 0; index < keys_.size(); ++index) {
      const int64_t number = way_ == Way::add ? amount_ : numbers_.at(index) + amount_;
      append_command(out, {way_ == Way::add ? "INT.ADD" : "INT.SET", keys_[index], std::to_string(number)});
    }
    append_command(out, {"EXEC"});
    ask(out, 2 + 2 * keys_.size());
  }

  void ask(const std::string& commands, size_t lines) {
    numbers_.clear();
    awaited_ = lines;
    if (std::cmp_not_equal(send(socket_.get(), commands.data(), commands.size(), MSG_NOSIGNAL), commands.size())) {
      throw Error("cannot send to the dealer: {}", describe_errno(errno));
    }
  }

  /// True once all the lines have come.
  bool receive() {
    std::array<char, 1024> bytes{};
    const ssize_t count = read(socket_.get(), bytes.data(), bytes.size());
    if (count <= 0) throw Error("the dealer has closed the connection");
    input_.append(bytes.data(), static_cast<size_t>(count));
    for (size_t end = input_.find("\r\n"); end != std::string::npos; end = input_.find("\r\n"), --awaited_) {
      const std::string_view line = std::string_view(input_).substr(0, end);
      if (line.starts_with('-') || line == "*-1") throw Error("a transaction failed: {}", line);
      if (line.starts_with(':')) numbers_.push_back(resp::parse_integer(line.substr(1)).value());
      if (line == "$-1") numbers_.push_back(0);
      input_.erase(0, end + 2);
    }
    return awaited_ == 0;
  }

  Descriptor socket_;
  Way way_;
  std::string branch_;
  std::mt19937_64 dice_;
  std::array<std::string, 3> keys_;
  int64_t amount_ = 0;
  int64_t total_ = 0;
  bool reading_ = false;
  std::string input_;
  size_t awaited_ = 0;
  std::vector<int64_t> numbers_;
};

/// A fifth of the window is added in front, as a ramp.
double transactions_per_second(std::vector<Client>& clients, std::chrono::milliseconds window) {
  const Descriptor poller(epoll_create1(0));
  for (Client& client : clients) {
    epoll_event event{EPOLLIN, {&client}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, client.descriptor(), &event);
    client.begin();
  }
  const Clock::time_point start = Clock::now() + window / 5;
  std::vector<epoll_event> events(clients.size());
  size_t done = 0;
  for (size_t busy = clients.size(); busy != 0;) {
    const int ready = epoll_wait(poller.get(), events.data(), static_cast<int>(events.size()), patience_ms);
    if (ready <= 0) throw Error("the dealer does not answer");
    const Clock::time_point now = Clock::now();
    for (int index = 0; index < ready; ++index) {
      Client& client = *static_cast<Client*>(events[index].data.ptr);
      if (!client.advance()) continue;
      if (now >= start + window) {
        --busy;
      } else {
        done += now >= start ? 1 : 0;
        client.begin();
      }
    }
  }
  return static_cast<double>(done) / std::chrono::duration<double>(window).count();
}

void run(const std::vector<std::string_view>& arguments) {
  const auto number = [&](size_t index) { return resp::parse_integer(arguments[index]).value_or(0); };
  if (arguments.size() != 4 || (arguments[1] != "add" && arguments[1] != "rewrite" && arguments[1] != "watch") ||
      number(0) < 1 || number(0) > UINT16_MAX || number(2) < 1 || number(3) < 1) {
    throw Error("usage: tpcb_bench PORT add|rewrite|watch CLIENTS MILLISECONDS");
  }
  const Way way = arguments[1] == "add" ? Way::add : arguments[1] == "rewrite" ? Way::rewrite : Way::watch;
  std::random_device seeds;
  std::vector<Client> clients;
  clients.reserve(static_cast<size_t>(number(2)));
  for (int64_t branch = 0; branch < number(2); ++branch) {
    clients.emplace_back(static_cast<uint16_t>(number(0)), way, fmt::format("tpcb:{}", branch), seeds());
  }
  for (Client& client : clients) client.ask_for_sums();
  for (Client& client : clients) client.open_books();
  const double rate = transactions_per_second(clients, std::chrono::milliseconds(number(3)));
  for (Client& client : clients) client.ask_for_sums();
  for (Client& client : clients) client.audit();
  fmt::print("{:.1f}\n", rate);
}

}  // namespace
}  // namespace sherd

int main(int count, char** arguments) {
  try {
    sherd::run({arguments + 1, arguments + count});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tpcb_bench: {}\n", error.what());
    return 1;
  }
}
