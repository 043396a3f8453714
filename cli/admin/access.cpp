#include "cli/admin/access.hpp"

#include <algorithm>

#include "cli/console.hpp"
#include "cli/dealer/access.hpp"
#include "client/dealer/dealer.hpp"
#include "client/reply.hpp"

namespace sherd::cli {
namespace {

/// Long enough for a few view changes.
constexpr Duration patience = 10s;
constexpr size_t longest_problem = 1000;

/// Through a dealer of this process, which believes only what f + 1 nodes say alike. Throws for an error reply.
client::Reply decree(const Administrator& admin, const std::vector<std::string_view>& command) {
  const DealerAccess access = find_dealer_access(admin.options().folder, "");
  dealer::Settings settings = access.bundle.settings;
  settings.password.reset();
  settings.deadline = std::clamp<Duration>(admin.time_left(), 100ms, patience);

  const SystemClock clock;
  EventLoop loop(clock);
  SystemRandomness randomness;
  const std::unique_ptr<TlsNetwork> network = access.open_network(loop);
  dealer::Dealer dealer(*network, randomness, settings);
  const std::unique_ptr<dealer::Conversation> conversation = dealer.open();
  conversation->submit(command, clock.now());
  for (loop.add(dealer); conversation->unanswered() != 0;) loop.turn(50ms);

  client::ReplyReader reader;
  reader.feed(conversation->replies());
  client::Reply reply = reader.take().value();
  if (!reply.is_error()) return reply;
  const std::string problem = printable(reply.text.substr(reply.text.find(' ') + 1), longest_problem);
  if (reply.is_error("NOQUORUM")) throw NoLeader("nothing was changed: {}", problem);
  if (reply.is_error("UNCERTAIN")) throw TimedOut("it may have taken effect, and is safe to run again: {}", problem);
  throw Error("{}", problem);
}

}  // namespace

Outcome set_access(Administrator& admin, const AccessFlags& flags) {
  decree(admin, {"ACCESS", "SET", flags.tenant, flags.keyspace, flags.rights});
  return {fmt::format("The rights of {} in the keyspace {} are now: {}.", flags.tenant, flags.keyspace, flags.rights),
          {{"tenant", flags.tenant}, {"keyspace", flags.keyspace}, {"rights", flags.rights}}};
}

Outcome reset_access(Administrator& admin, const AccessFlags& flags) {
  decree(admin, {"ACCESS", "RESET", flags.tenant, flags.keyspace});
  const char* rights = flags.tenant == flags.keyspace ? "all" : "none";
  return {fmt::format("The rights of {} in the keyspace {} are as at first: {}.", flags.tenant, flags.keyspace, rights),
          {{"tenant", flags.tenant}, {"keyspace", flags.keyspace}, {"rights", rights}}};
}

Outcome list_access(Administrator& admin) {
  std::vector<Row> rows{{"TENANT", "KEYSPACE", "RIGHTS"}};
  std::vector<Fact> rules;
  for (const client::Reply& rule : decree(admin, {"ACCESS", "LIST"}).elements) {
    Row& row = rows.emplace_back();
    for (const client::Reply& cell : rule.elements) row.push_back(printable(cell.text, limits::name_bytes));
    rules.emplace_back(Facts{{"tenant", row.at(0)}, {"keyspace", row.at(1)}, {"rights", row.at(2)}});
  }
  return {fmt::format("{} tenant has every right in the keyspace of its own name, and none elsewhere.",
                      rules.empty() ? "There are no rules, so each" : align(rows) + "\nOtherwise each"),
          {{"rules", rules}}};
}

Outcome limit_memory(Administrator& admin, const AccessFlags& flags) {
  if (flags.memory_bytes) decree(admin, {"ACCESS", "MEMORY", std::to_string(*flags.memory_bytes)});
  const uint64_t bytes =
      flags.memory_bytes ? *flags.memory_bytes : static_cast<uint64_t>(decree(admin, {"ACCESS", "MEMORY"}).integer);
  return {fmt::format("The records may take {} bytes on each node.", bytes), {{"memory_bytes", bytes}}};
}

}  // namespace sherd::cli
