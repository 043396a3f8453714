#include <charconv>

#include "client/reply.hpp"

sherd_type sherd_reply_type(const sherd_reply* reply) { return reply != nullptr ? reply->type : SHERD_TYPE_NULL; }

int64_t sherd_reply_integer(const sherd_reply* reply) { return reply != nullptr ? reply->integer : 0; }

double sherd_reply_double(const sherd_reply* reply) {
  double value = 0;
  // Unlike strtod, it does not heed the application's locale.
  if (sherd_reply_type(reply) == SHERD_TYPE_DOUBLE) {
    std::from_chars(reply->text.data(), reply->text.data() + reply->text.size(), value);
  }
  return value;
}

const char* sherd_reply_string(const sherd_reply* reply, size_t* size) {
  const sherd_type type = sherd_reply_type(reply);
  const bool has_text =
      type == SHERD_TYPE_STRING || type == SHERD_TYPE_STATUS || type == SHERD_TYPE_ERROR || type == SHERD_TYPE_DOUBLE;
  if (size != nullptr) *size = has_text ? reply->text.size() : 0;
  return has_text ? reply->text.c_str() : nullptr;
}

size_t sherd_reply_count(const sherd_reply* reply) { return reply != nullptr ? reply->elements.size() : 0; }

const sherd_reply* sherd_reply_element(const sherd_reply* reply, size_t index) {
  return index < sherd_reply_count(reply) ? &reply->elements[index] : nullptr;
}

void sherd_reply_free(sherd_reply* reply) { delete reply; }
