#include "engine/lessons.hpp"

namespace rowstash::engine {
namespace {

std::size_t size_of(const session::Lesson& lesson) {
  constexpr std::size_t records = 1536;
  const std::size_t values = lesson.settings ? lesson.settings->values.text().size() : 0;
  return records + lesson.entry.key.size() + lesson.reply.size() + values;
}

}  // namespace

session::LessonPtr Lessons::find(std::string_view key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
  const auto node = older_.extract(key);
  if (!node) return nullptr;
  keep(node.mapped());
  return node.mapped();
}

void Lessons::learn(session::LessonPtr lesson) {
  const std::lock_guard lock(mutex_);
  older_.erase(lesson->entry.key);
  if (const auto old = recent_.extract(lesson->entry.key)) recent_bytes_ -= size_of(*old.mapped());
  keep(std::move(lesson));
}

void Lessons::forget_all() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
  older_.clear();
  recent_bytes_ = 0;
}

void Lessons::keep(session::LessonPtr lesson) {
  if (recent_bytes_ + size_of(*lesson) > max_bytes / 2) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += size_of(*lesson);
  const std::string_view key = lesson->entry.key;
  recent_.emplace(key, std::move(lesson));
}

}  // namespace rowstash::engine
