#include "ranking/writer.hpp"

#include <algorithm>
#include "changes/invalidation.hpp"

namespace rowstash::ranking {
namespace {

/// A proxy whose work has stood still for this long is taken for dead. If it is not, its next write fails.
constexpr std::chrono::seconds patience{3};

}  // namespace

Writer::Writer(Sets& sets, io::Loop& loop) : sets_(sets), loop_(loop), id_(changes::random_life()) {}

bool Writer::is_anothers_turn() const {
  return state_ && !state_->is_exact() && state_->writer != id_ && io::Clock::now() < changed_ + patience;
}

void Writer::refresh() {
  take(loop_.block_on(sets_.state()));
}

void Writer::clear() {
  std::string cursor = "0";
  do {
    const std::string next = signed_text({});
    take(loop_.block_on(sets_.clear(text_, next, cursor)));
    if (text_ != next) throw Overtaken();
  } while (cursor != "0");
}

void Writer::advance(std::span<const MemberChange> changes, cache::Position to) {
  SetsState next = state_.value_or(SetsState{});
  next.horizon = std::max(next.horizon, to);
  for (; changes.size() > Sets::max_changes; changes = changes.subspan(Sets::max_changes))
    write(next, changes.first(Sets::max_changes));
  next.position = to;
  write(next, changes);
}

void Writer::write(SetsState next, std::span<const MemberChange> changes) {
  const std::string text = signed_text(std::move(next));
  take(loop_.block_on(sets_.write(text_, text, changes)));
  if (text_ != text) throw Overtaken();
}

std::string Writer::signed_text(SetsState state) {
  state.writer = id_;
  state.turn = ++turns_;
  return state.text();
}

void Writer::take(const redis::Reply& reply) {
  if (reply.failed()) throw std::runtime_error("Redis: " + reply.text);
  if (reply.text == text_) return;
  text_ = reply.text;
  state_ = SetsState::parse(text_);
  changed_ = io::Clock::now();
}

}  // namespace rowstash::ranking
