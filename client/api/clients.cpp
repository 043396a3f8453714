#include <algorithm>

#include "client/api/handles.hpp"

using namespace sherd::client;

struct sherd_options {
  Options values;
};

sherd_client::sherd_client(const Options& options) : options_(options) {
  if (options.addresses.empty()) throw Problem(SHERD_INVALID, "the option \"addresses\" is not set");
  if (std::ranges::any_of(options.addresses, &NodeAddress::tls)) {
    tls_ = load_tls_context(options.tls_authority);
  } else if (!options.tls_authority.empty()) {
    throw Problem(SHERD_INVALID, "\"tls-authority\" is set, but no address starts with tls://, so none would use TLS");
  }
  engine_ = new std::shared_ptr(Engine::start(options_, tls_));
}

sherd_client::~sherd_client() { delete engine_.load(); }

std::shared_ptr<Engine> sherd_client::engine() {
  std::shared_ptr<Engine>* current = engine_;
  if (!(*current)->inherited()) return *current;
  auto fresh = std::make_unique<std::shared_ptr<Engine>>(Engine::start(options_, tls_));
  // The parent's is left where it is, since another thread may be looking at it.
  return engine_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void sherd_client::close() {
  Engine& engine = **engine_;
  if (!engine.inherited()) engine.close();
}

sherd_options* sherd_options_new() { return new (std::nothrow) sherd_options; }

sherd_status sherd_options_set(sherd_options* options, const char* name, const char* value) {
  return guarded(SHERD_FAILED, [&] {
    given(options, "options").values.set(given_text(name, "name"), given_text(value, "value"));
    return SHERD_OK;
  });
}

void sherd_options_free(sherd_options* options) { delete options; }

sherd_status sherd_open(const sherd_options* options, sherd_client** client) {
  return guarded(SHERD_FAILED, [&] {
    given(client, "client") = nullptr;
    *client = new sherd_client(given(options, "options").values);
    return SHERD_OK;
  });
}

void sherd_close(sherd_client* client) {
  guarded(SHERD_FAILED, [&] {
    if (const std::unique_ptr<sherd_client> owned(client); owned) owned->close();
    return SHERD_OK;
  });
}

int sherd_descriptor(sherd_client* client) {
  int descriptor = -1;
  guarded(SHERD_FAILED, [&] {
    descriptor = given(client, "client").engine()->descriptor();
    return SHERD_OK;
  });
  return descriptor;
}

sherd_status sherd_process(sherd_client* client) {
  return guarded(SHERD_FAILED, [&] {
    given(client, "client").engine()->process();
    return SHERD_OK;
  });
}
