#include "redis/reply_reader.hpp"

#include <hiredis/hiredis.h>

#include <utility>

namespace rowstash::redis {
namespace {

constexpr std::size_t max_elements = std::size_t{1} << 24;
/// hiredis moves all that is left of its buffer after a reply, so it is fed little at a time.
constexpr std::size_t feed_size = 4 << 10;
constexpr std::size_t kept_buffer_size = 256 << 10;

/// An array has its size before any element is read, so the places of its elements do not move.
Reply& place_of(const redisReadTask* task, Reply::Kind kind) {
  Reply& reply = task->parent == nullptr
                     ? *static_cast<Reply*>(task->privdata)
                     : static_cast<Reply*>(task->parent->obj)->elements[static_cast<std::size_t>(task->idx)];
  reply.kind = kind;
  return reply;
}

/// Builds a Reply in place, which spares a tree of hiredis's own and the copying of it.
redisReplyObjectFunctions reply_builders() {
  redisReplyObjectFunctions builders{};
  builders.createString = [](const redisReadTask* task, char* bytes, std::size_t size) -> void* {
    Reply& reply = place_of(task, task->type == REDIS_REPLY_ERROR ? Reply::Kind::error : Reply::Kind::string);
    reply.text.assign(bytes, size);
    return &reply;
  };
  // The type of the size differs between versions of hiredis.
  builders.createArray = [](const redisReadTask* task, auto size) -> void* {
    if (static_cast<std::size_t>(size) > max_elements) return nullptr;
    Reply& reply = place_of(task, Reply::Kind::array);
    reply.elements.resize(static_cast<std::size_t>(size));
    return &reply;
  };
  builders.createInteger = [](const redisReadTask* task, long long number) -> void* {
    Reply& reply = place_of(task, Reply::Kind::integer);
    reply.integer = number;
    return &reply;
  };
  builders.createNil = [](const redisReadTask* task) -> void* { return &place_of(task, Reply::Kind::nil); };
  builders.freeObject = [](void* /*reply*/) {};
  return builders;
}

}  // namespace

ReplyReader::ReplyReader() {
  static redisReplyObjectFunctions builders = reply_builders();
  reader_ = redisReaderCreateWithFunctions(&builders);
  if (reader_ == nullptr) throw std::bad_alloc();
  reader_->privdata = &reply_;
  reader_->maxbuf = kept_buffer_size;
}

ReplyReader::~ReplyReader() {
  redisReaderFree(reader_);
}

std::optional<Reply> ReplyReader::next(std::string_view& input) {
  void* whole = nullptr;
  while (redisReaderGetReply(reader_, &whole) == REDIS_OK) {
    if (whole != nullptr) return std::exchange(reply_, {});
    if (input.empty()) break;
    const auto piece = input.substr(0, feed_size);
    redisReaderFeed(reader_, piece.data(), piece.size());
    input.remove_prefix(piece.size());
  }
  return std::nullopt;
}

std::string_view ReplyReader::error() const {
  return reader_->err == 0 ? "" : reader_->errstr;
}

}  // namespace rowstash::redis
