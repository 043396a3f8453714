// The C interface to the partitioned keyspace. It is in the shared library alone.
#include <algorithm>

#include "client/api/guard.hpp"
#include "client/command_kinds.hpp"
#include "client/dealer_thread.hpp"

using namespace sherd::client;

struct sherd_dealer {
 public:
  explicit sherd_dealer(sherd::dealer::Bundle bundle)
      : bundle_(std::move(bundle)), thread_(new std::shared_ptr(DealerThread::start(bundle_))) {}
  sherd_dealer(const sherd_dealer&) = delete;
  sherd_dealer& operator=(const sherd_dealer&) = delete;
  ~sherd_dealer() { delete thread_.load(); }

  /// This process's. A child gets a new one, and with it connections, a session and randomness of its own.
  std::shared_ptr<DealerThread> thread() {
    std::shared_ptr<DealerThread>* current = thread_;
    if (!(*current)->inherited()) return *current;
    auto fresh = std::make_unique<std::shared_ptr<DealerThread>>(DealerThread::start(bundle_));
    // The parent's is left where it is, since another thread may be looking at it.
    return thread_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
  }

  void close() {
    DealerThread& current = **thread_;
    if (!current.inherited()) current.close();
  }

 private:
  sherd::dealer::Bundle bundle_;
  /// No lock guards it, since fork() could copy that while it is held.
  std::atomic<std::shared_ptr<DealerThread>*> thread_;
};

struct sherd_conversation {
  std::shared_ptr<DealerThread> thread;
  DealerThread::Talk talk = DealerThread::no_talk;
};

namespace {

using Words = std::vector<std::string_view>;

sherd::dealer::Bundle load_bundle(std::string_view folder) {
  try {
    // A child reads the files again, perhaps from another working directory.
    return sherd::dealer::read_bundle(std::filesystem::absolute(folder));
  } catch (const std::runtime_error& error) {
    throw Problem(SHERD_INVALID, "\"{:.300}\" is not a tenant's bundle: {}", folder, error.what());
  }
}

void choose_keyspace(sherd::dealer::Settings& settings, std::string_view keyspace) {
  try {
    sherd::dealer::check_keyspace_name(keyspace);
  } catch (const std::runtime_error& error) {
    throw Problem(SHERD_INVALID, "that is not a keyspace: {}", error.what());
  }
  if (keyspace != settings.tenant && !settings.council) {
    throw Problem(SHERD_INVALID, "the bundle of tenant {} cannot act for {}, since its cluster is not Byzantine",
                  settings.tenant, keyspace);
  }
  settings.tenant = keyspace;
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Words words_of(size_t count, const char* const* arguments, const size_t* sizes) {
  using namespace sherd;
  if (count == 0) throw Problem(SHERD_INVALID, "a command needs a name");
  if (count > limits::command_arguments)
    throw Problem(SHERD_INVALID, "the command has over {} arguments", limits::command_arguments);
  given(arguments, "arguments");
  Words words(count);
  size_t bytes = 0;
  for (size_t index = 0; index < count; ++index) {
    words[index] = sizes != nullptr ? given_bytes(arguments[index], sizes[index], "arguments[i]")
                                    : given_text(arguments[index], "arguments[i]");
    if (words[index].size() > limits::command_bytes - bytes)
      throw Problem(SHERD_INVALID, "the command is over the limit of {} MiB", limits::command_bytes / MiB);
    bytes += words[index].size();
  }
  if (const std::string name = name_of_command(words[0]); is_among(name, {"hello", "auth", "quit"}))
    throw Problem(SHERD_INVALID, "the library does not carry '{}', which is for a connection", name);
  return words;
}

sherd_status deliver(Reply answer, sherd_reply** reply) {
  if (answer.is_error("NOQUORUM")) return report(SHERD_FAILED, answer.text);
  if (answer.is_error("UNCERTAIN")) return report(SHERD_UNCERTAIN, answer.text);
  if (answer.is_error()) return report(SHERD_ERROR, answer.text);
  if (reply != nullptr) *reply = new Reply(std::move(answer));
  return SHERD_OK;
}

template <typename Adjust>
sherd_status open_dealer(const char* bundle, uint32_t flags, uint32_t timeout_ms, sherd_dealer** dealer,
                         Adjust adjust) {
  return guarded(SHERD_FAILED, [&] {
    given(dealer, "dealer") = nullptr;
    if ((flags & ~SHERD_DEALER_VEIL) != 0) throw Problem(SHERD_INVALID, "the flags {:#x} are not all known", flags);
    sherd::dealer::Bundle loaded = load_bundle(given_text(bundle, "bundle"));
    adjust(loaded.settings);
    // That guards the port of `sherd dealer`. Whoever calls here has read the key itself.
    loaded.settings.password.reset();
    loaded.settings.veil = (flags & SHERD_DEALER_VEIL) != 0;
    if (timeout_ms != 0) loaded.settings.deadline = std::chrono::milliseconds(timeout_ms);
    *dealer = new sherd_dealer(std::move(loaded));
    return SHERD_OK;
  });
}

}  // namespace

sherd_status sherd_dealer_open(const char* bundle, uint32_t flags, uint32_t timeout_ms, sherd_dealer** dealer) {
  return sherd_dealer_open_keyspace(bundle, nullptr, flags, timeout_ms, dealer);
}

sherd_status sherd_dealer_open_keyspace(const char* bundle, const char* keyspace, uint32_t flags, uint32_t timeout_ms,
                                        sherd_dealer** dealer) {
  return open_dealer(bundle, flags, timeout_ms, dealer, [&](sherd::dealer::Settings& settings) {
    if (keyspace != nullptr) choose_keyspace(settings, keyspace);
  });
}

sherd_status sherd_dealer_open_replica(const char* bundle, const char* replica, uint32_t paillier_bits, uint32_t flags,
                                       uint32_t timeout_ms, sherd_dealer** dealer) {
  return open_dealer(bundle, flags, timeout_ms, dealer, [&](sherd::dealer::Settings& settings) {
    const std::string_view name = given_text(replica, "replica");
    try {
      sherd::dealer::choose_replica(settings, name, paillier_bits != 0 ? std::optional(paillier_bits) : std::nullopt);
    } catch (const std::runtime_error& error) {
      throw Problem(SHERD_INVALID, "{}", error.what());
    }
  });
}

void sherd_dealer_close(sherd_dealer* dealer) {
  guarded(SHERD_FAILED, [&] {
    if (const std::unique_ptr<sherd_dealer> owned(dealer); owned) owned->close();
    return SHERD_OK;
  });
}

sherd_status sherd_dealer_command(sherd_dealer* dealer, size_t count, const char* const* arguments, const size_t* sizes,
                                  sherd_reply** reply) {
  return guarded(SHERD_UNCERTAIN, [&] {
    if (reply != nullptr) *reply = nullptr;
    const Words words = words_of(count, arguments, sizes);
    if (const std::string name = name_of_command(words[0]);
        is_among(name, {"watch", "unwatch", "multi", "exec", "discard"}))
      throw Problem(SHERD_INVALID, "'{}' needs a conversation: see sherd_conversation_open", name);
    return deliver(given(dealer, "dealer").thread()->run(DealerThread::no_talk, words), reply);
  });
}

sherd_status sherd_conversation_open(sherd_dealer* dealer, sherd_conversation** conversation) {
  return guarded(SHERD_FAILED, [&] {
    given(conversation, "conversation") = nullptr;
    const std::shared_ptr<DealerThread> thread = given(dealer, "dealer").thread();
    *conversation = new sherd_conversation{thread, thread->begin_talk()};
    return SHERD_OK;
  });
}

sherd_status sherd_conversation_command(sherd_conversation* conversation, size_t count, const char* const* arguments,
                                        const size_t* sizes, sherd_reply** reply) {
  return guarded(SHERD_UNCERTAIN, [&] {
    if (reply != nullptr) *reply = nullptr;
    const auto& [thread, talk] = given(conversation, "conversation");
    if (thread->inherited()) throw Problem(SHERD_INVALID, "this conversation is the parent process's. Open another");
    return deliver(thread->run(talk, words_of(count, arguments, sizes)), reply);
  });
}

void sherd_conversation_close(sherd_conversation* conversation) {
  guarded(SHERD_FAILED, [&] {
    const std::unique_ptr<sherd_conversation> owned(conversation);
    if (owned && !owned->thread->inherited()) owned->thread->end_talk(owned->talk);
    return SHERD_OK;
  });
}
