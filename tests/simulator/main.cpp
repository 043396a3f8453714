// sherd-sim: runs seeds in worker processes, so that one that trips an assertion is still reported with its seed.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "tests/simulator/run.hpp"

namespace sherd::sim {
namespace {

constexpr std::string_view usage =
    R"(usage: sherd-sim [SUBJECT] [--seeds N | --hours H] [--first S] [--jobs J] [--failures F] [--thorough]
       sherd-sim [SUBJECT] --seed S [--verbose]

The subject is the sealed log, or else:
  --partitioned     the partitioned log and its dealers
  --byzantine       the Byzantine store and its dealers, with nodes and clients that lie
  --byzantine-real  the same, with real curves and signatures in every seed
  --crdt            the replicas of the CRDTs

  --seeds N     run N seeds (default 1000)
  --hours H     run seeds for H hours
  --first S     start at seed S (default 0)
  --jobs J      use J processes (default 1)
  --failures F  stop after F failures (default 1)
  --thorough    fail if any total is zero
  --seed S      run one seed in this process, and print its trace hash
  --verbose     tell its story on stderr
)";
constexpr size_t most_jobs = 1024;
constexpr uint64_t replay_every = 50;
/// A seed that takes this long is stuck inside one poll.
constexpr unsigned hang_seconds = 600;

struct Subject {
  std::string_view flag;
  Record (*run)(uint64_t seed, bool verbose);
  Totals (*totals)();
};
constexpr auto subjects = std::to_array<Subject>({
    {"", run_seed, sealed_totals},
    {"--partitioned", run_partitioned_seed, partitioned_totals},
    {"--byzantine", run_byzantine_seed, byzantine_totals},
    {"--byzantine-real", run_real_byzantine_seed, byzantine_totals},
    {"--crdt", run_crdt_seed, crdt_totals},
});

struct Options {
  std::string program;
  Subject subject = subjects.front();
  std::optional<uint64_t> seed;
  std::optional<uint64_t> seeds;
  std::optional<double> hours;
  uint64_t first = 0;
  size_t jobs = 1;
  uint64_t failures = 1;
  bool thorough = false;
  bool verbose = false;
};

/// In memory that all the processes share.
struct Board {
  std::atomic<uint64_t> taken;
  std::atomic<uint64_t> passed;
  std::atomic<uint64_t> failed;
  std::array<std::atomic<uint64_t>, most_tallies> totals;
  std::array<std::atomic<uint64_t>, most_jobs> under_way;
};

template <typename Number>
Number parse_number(std::string_view flag, std::string_view text, Number least) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= least)) {
    throw Error("{} needs a number of at least {}, not '{}'", flag, least, text);
  }
  return number;
}

Options parse(std::span<char*> words) {
  Options options{.program = words[0]};
  for (size_t index = 1; index < words.size(); ++index) {
    const std::string_view flag = words[index];
    const auto number = [&](auto least) {
      return parse_number(flag, ++index < words.size() ? words[index] : "", least);
    };
    const auto* subject = std::ranges::find(subjects.begin() + 1, subjects.end(), flag, &Subject::flag);
    if (subject != subjects.end()) {
      if (!options.subject.flag.empty()) throw Error("give one subject, not {} and {}", options.subject.flag, flag);
      options.subject = *subject;
    } else if (flag == "--seed") {
      options.seed = number(uint64_t{0});
    } else if (flag == "--seeds") {
      options.seeds = number(uint64_t{1});
    } else if (flag == "--hours") {
      options.hours = number(0.0001);
    } else if (flag == "--first") {
      options.first = number(uint64_t{0});
    } else if (flag == "--jobs") {
      options.jobs = std::min(number(size_t{1}), most_jobs);
    } else if (flag == "--failures") {
      options.failures = number(uint64_t{1});
    } else if (flag == "--thorough") {
      options.thorough = true;
    } else if (flag == "--verbose") {
      options.verbose = true;
    } else {
      throw Error("there is no flag {}", flag);
    }
  }
  if (options.seeds && options.hours) throw Error("give --seeds or --hours, not both");
  if (options.seed && (options.seeds || options.hours))
    throw Error("--seed runs one seed; use --first to start at one");
  if (options.verbose && !options.seed) throw Error("--verbose needs --seed");
  return options;
}

void report_failure(const Options& options, uint64_t seed, std::string_view violation) {
  fmt::print("seed {} failed: {}\n  replay: {}{}{} --seed {} --verbose\n", seed, violation, options.program,
             options.subject.flag.empty() ? "" : " ", options.subject.flag, seed);
  std::fflush(stdout);
}

Record run_checked(const Options& options, uint64_t seed) {
  const auto run = options.subject.run;
  Record record = run(seed, options.verbose);
  if (seed % replay_every == 0 && !record.failed()) {
    record.count(Tally::replays);
    if (run(seed, false).trace_hash != record.trace_hash) record.fail("determinism", "a second run differed");
  }
  return record;
}

void work(const Options& options, Board& board, size_t job, Instant began) {
  const SystemClock clock;
  while (board.failed < options.failures) {
    const uint64_t index = board.taken++;
    const double hours = std::chrono::duration<double, std::ratio<3600>>(clock.now() - began).count();
    if (options.hours ? hours >= *options.hours : index >= options.seeds.value_or(1000)) return;
    const uint64_t seed = options.first + index;
    board.under_way.at(job) = seed;
    alarm(hang_seconds);
    const Record record = run_checked(options, seed);
    for (size_t tally = 0; tally < record.tallies.size(); ++tally) board.totals.at(tally) += record.tallies.at(tally);
    if (record.failed()) {
      ++board.failed;
      report_failure(options, seed, record.violation);
    } else if (const uint64_t passed = ++board.passed; passed % 10'000 == 0) {
      fmt::print(stderr, "{} seeds passed\n", passed);
    }
  }
}

/// False if it was to be thorough, and was not.
bool print_totals(const Options& options, const Board& board) {
  bool all_exercised = true;
  size_t printed = 0;
  for (const auto& [tally, name] : options.subject.totals()) {
    const uint64_t total = board.totals.at(tally);
    fmt::print("{:>12} {:<19}{}", total, name, ++printed % 3 == 0 ? "\n" : "");
    all_exercised &= total != 0;
  }
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  const auto ms = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_usec) / 1e3;
  };
  const uint64_t seeds = std::max<uint64_t>(board.passed + board.failed, 1);
  fmt::print("\n{} seeds passed and {} failed, from seed {}, at {:.1f} ms of CPU each\n", board.passed.load(),
             board.failed.load(), options.first, (ms(used.ru_utime) + ms(used.ru_stime)) / static_cast<double>(seeds));
  if (options.thorough && !all_exercised) fmt::print("some totals are zero, so these seeds leave something untried\n");
  return all_exercised || !options.thorough;
}

bool run_many(const Options& options) {
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error("cannot map memory: {}", describe_errno(errno));
  Board& board = *new (memory) Board{};
  const Instant began = SystemClock().now();
  std::map<pid_t, size_t> jobs;
  const auto spawn = [&](size_t job) {
    const pid_t child = fork();
    if (child < 0) throw Error("cannot start a worker: {}; use fewer --jobs", describe_errno(errno));
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      work(options, board, job, began);
      std::exit(0);
    }
    jobs[child] = job;
  };
  for (size_t job = 0; job < options.jobs; ++job) spawn(job);
  for (int status = 0; !jobs.empty();) {
    const auto ended = jobs.extract(wait(&status));
    if (ended.empty() || status == 0) continue;
    ++board.failed;
    report_failure(options, board.under_way.at(ended.mapped()),
                   WIFSIGNALED(status) ? fmt::format("crash: {}", strsignal(WTERMSIG(status))) : "crash: it exited");
    spawn(ended.mapped());
  }
  return print_totals(options, board) && board.failed == 0;
}

bool run_one(const Options& options, uint64_t seed) {
  const Record record = run_checked(options, seed);
  if (record.failed()) report_failure(options, seed, record.violation);
  fmt::print("seed {} has trace {:016x}\n", seed, record.trace_hash);
  return !record.failed();
}

}  // namespace
}  // namespace sherd::sim

int main(int count, char** words) {
  using namespace sherd;
  // Nodes start and stop all the time. Handing their memory back to the kernel would cost more than running them.
  mallopt(M_MMAP_THRESHOLD, 32 * MiB);
  mallopt(M_TRIM_THRESHOLD, 512 * MiB);
  if (count == 2 && std::string_view(words[1]) == "--help") return fmt::print("{}", sim::usage), 0;
  try {
    const sim::Options options = sim::parse({words, static_cast<size_t>(count)});
    return (options.seed ? sim::run_one(options, *options.seed) : sim::run_many(options)) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "sherd-sim: {}\n{}", error.what(), sim::usage);
    return 2;
  }
}
