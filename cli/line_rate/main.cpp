#include <sched.h>

#include "base/error.hpp"
#include "cli/command_line.hpp"
#include "cli/console.hpp"
#include "cli/line_rate/figures.hpp"
#include "cli/line_rate/flags.hpp"
#include "cli/line_rate/run.hpp"
#include "node/config/quantities.hpp"

namespace sherd::line_rate {
namespace {

using cli::add_choice;
using cli::add_number;
using cli::add_parsed;

constexpr config::Spellings<Ends, 3> end_names{
    {{"both", Ends::both}, {"leader", Ends::leader}, {"voters", Ends::voters}}};
constexpr config::Spellings<PortDriver, 4> driver_names{
    {{"ring", PortDriver::ring}, {"memif", PortDriver::memif}, {"pci", PortDriver::pci}, {"vdev", PortDriver::vdev}}};

constexpr std::string_view leader_group = "The run (not with --end voters)";
constexpr unsigned highest_core = CPU_SETSIZE - 1;

void add_time(CLI::App& app, const std::string& flag, std::optional<Duration>& target, Duration least,
              const std::string& help) {
  const auto parse = [=](std::string_view text) {
    const std::optional<Duration> time = parse_duration(text);
    return time && *time >= least && *time <= 1h ? time : std::nullopt;
  };
  const std::string expected = fmt::format("a time with its unit, from {}ms to 1h", least / 1ms);
  add_parsed(app, flag, target, help, expected, parse)->type_name("TIME");
}

void add_address(CLI::App& app, const std::string& flag, std::optional<Address>& target, bool with_port,
                 const std::string& help) {
  const auto parse = [=](const std::string& text) {
    const std::optional<Address> address = Address::parse(with_port ? text : text + ":1");
    return address && !address->ipv6 && address->port != 0 && address->host != Address{}.host ? address : std::nullopt;
  };
  add_parsed(app, flag, target, help, with_port ? "an IPv4 address and a port" : "an IPv4 address", parse)
      ->type_name(with_port ? "IP:PORT" : "IP");
}

void add_run_flags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group(std::string(leader_group));
  const auto parse_value_size = [](std::string_view text) {
    const std::optional<size_t> size = parse_size(text);
    return size && *size >= 1 && *size <= most_batch_bytes ? size : std::nullopt;
  };
  add_parsed(app, "--value-size", flags.value_size, "Bytes in a value [1KiB]", "a size from 1 to 4MiB",
             parse_value_size)
      ->type_name("SIZE");
  add_number(app, "--batch", flags.batch, 1, most_batch_bytes, "Values in a batch [as many as fit 64KiB]");
  add_number(app, "--in-flight", flags.in_flight, 1, most_batches_in_flight, "Batches under way [as many as fit 4MiB]");
  add_number(app, "--nodes", flags.nodes, 2, limits::voters, "n: the voters, of which the leader is one [5]");
  add_number(app, "--threshold", flags.threshold, 1, limits::voters - 1, "t: the shares that make a value [2]");
  add_choice(app, "--scheme", flags.scheme, config::schemes, "How values are dealt [shamir]");
  add_time(app, "--ramp", flags.ramp, 0s, "Load that is not counted [1s]");
  add_time(app, "--duration", flags.duration, 1ms, "Load that is counted [5s]");
  add_number(app, "--batches", flags.batches, 1, 1'000'000'000, "Count this many batches, in place of --duration");
  add_parsed(app, "--link-speed", flags.link_speed, "Report the share of a link this fast, such as 25G",
             "bits a second from 1M to 10000G, such as 25G", parse_link_speed)
      ->type_name("SPEED");
  add_number(app, "--leader-core", flags.leader_core, 0, highest_core, "Pin the leader, and busy-poll");
  app.add_option("--sharing-core", "Deal on this core; may be repeated")
      ->type_name("N")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&flags](const std::string& text) {
        unsigned core = 0;
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), core);
        if (error != std::errc{} || end != text.data() + text.size() || core > highest_core) {
          throw CLI::ValidationError(
              fmt::format("expected a whole number from 0 to {}, found \"{}\"", highest_core, text));
        }
        flags.sharing_cores.push_back(core);
      });
  app.add_flag("--no-stages", flags.no_stages, "Time only whole turns, which costs next to nothing");
  app.add_flag("--json", flags.json, "Print JSON in place of the table");
}

void add_port_flags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("The ends and their ports");
  add_choice(app, "--end", flags.ends, end_names, "What this process plays [both]");
  add_choice(app, "--driver", flags.driver, driver_names, "The DPDK port [ring]");
  app.add_option("--device", flags.device, "A PCI address, a DPDK virtual device, or memif's socket")
      ->type_name("DEVICE");
  app.add_option("--far-device", flags.far_device, "The voters' device, when both ends are in this process")
      ->type_name("DEVICE");
  add_number(app, "--mtu", flags.mtu, limits::least_mtu, limits::greatest_mtu, "The same at both ends [1500]");
  add_address(app, "--leader-address", flags.leader_address, true, "The same at both ends [198.18.0.1:7400]");
  add_address(app, "--voters-address", flags.voters_address, true, "The same at both ends [198.18.0.2:7400]");
  add_number(app, "--prefix-length", flags.prefix_length, 0, 32, "Of this end's subnet [24]");
  add_address(app, "--gateway", flags.gateway, false, "The way to an end outside the subnet");
  add_number(app, "--vlan", flags.vlan, 0, 4094, "The 802.1Q tag [0, none]");
  add_number(app, "--queues", flags.queues, 1, 64, "Queues to ask the device for [1]");
  app.add_flag("--no-offloads", flags.no_offloads, "Use none of the device's offloads");
  app.add_option("--eal-argument", flags.eal_arguments, "For DPDK, as --eal-argument=--no-huge; may be repeated")
      ->type_name("WORD")
      ->allow_extra_args(false);
  add_number(app, "--voters-core", flags.voters_core, 0, highest_core, "Pin the voters, and busy-poll");
  add_time(app, "--patience,--timeout", flags.patience, 100ms,
           "Give up once the other end is silent for this long [30s]");
}

void refuse_run_flags(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group() == leader_group && option->count() != 0) {
      throw Error("{} belongs with --end leader, which tells the voters what to do, and reports", option->get_name());
    }
  }
}

cli::ExitCode parse_and_run(int count, char** arguments) {
  CLI::App app{
      "Drives the real dataplane over a DPDK port, as a leader and as its voters, and reports packets, bits and\n"
      "values a second, and cycles by stage. There is no disk, and a virtual port's figures are not line rate.",
      "sherd bench line-rate"};
  app.footer(R"(Example:
  sherd bench line-rate --value-size 50 --link-speed 10G
  sherd bench line-rate --driver memif --leader-core 0 --voters-core 1 --json
  sherd bench line-rate --driver pci --device 0000:3b:00.0 --end voters --voters-core 2
  sherd bench line-rate --driver pci --device 0000:3b:00.0 --end leader --leader-core 2 --link-speed 25G

Exit codes: 0 the run passed its checks, 1 it failed them or could not be finished, 2 bad usage.)");
  app.get_formatter()->column_width(36);
  Flags flags;
  add_run_flags(app, flags);
  add_port_flags(app, flags);

  Options options;
  try {
    app.parse(count, arguments);
    if (flags.ends == Ends::voters) refuse_run_flags(app);
    options = options_from(flags);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return cli::success;
  } catch (const std::runtime_error& error) {
    cli::complain(fmt::format("{}\nSee `sherd bench line-rate --help`.", error.what()));
    return cli::bad_usage;
  }
  run(options);
  return cli::success;
}

}  // namespace
}  // namespace sherd::line_rate

int main(int count, char** arguments) {
  try {
    sherd::log::configure("sherd", sherd::log::Level::warning);
    return sherd::line_rate::parse_and_run(count, arguments);
  } catch (const std::exception& error) {
    sherd::cli::complain(error.what());
    return sherd::cli::failure;
  }
}
