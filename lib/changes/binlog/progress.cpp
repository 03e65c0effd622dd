#include "changes/binlog/progress.hpp"

#include <xxhash.h>

#include "cache/definition_tags.hpp"

namespace rowstash::changes {

Progress::ReadPoint Progress::read_point() const {
  const std::lock_guard lock(read_point_mutex_);
  return read_point_;
}

cache::Stamp Progress::read_so_far() const {
  const std::lock_guard lock(read_point_mutex_);
  return read_point_.stamp;
}

std::uint64_t Progress::seed() {
  const std::lock_guard lock(mutex_);
  return seed_;
}

void Progress::set_seed(std::uint64_t seed, std::vector<Notice> notices) {
  const std::lock_guard lock(mutex_);
  seed_ = seed;
  notices_ = std::move(notices);
  if (!interpreter_) return;
  first_.catalog = nullptr;
  note_new_life(ledger_, server_id_, FlushCause::other_proxy);
  begin_life(*interpreter_);
}

std::optional<Notice> Progress::notice_of(const sql::Writes& writes) {
  const std::lock_guard lock(mutex_);
  const auto end = read_so_far().position;
  if (writes.definitions || subscribers_.concerned_by(writes) || !notice_positions_.has_room(end))
    return std::nullopt;
  return Notice{log_id_, end, writes};
}

void Progress::add_notice(Notice notice) {
  const std::lock_guard lock(mutex_);
  notices_.push_back(std::move(notice));
  if (!interpreter_) return;
  apply(notices_.back());
  publish_visible();
  ask_();
}

void Progress::apply(const Notice& notice) {
  if (notice.log_id != log_id_) return;
  const auto position = notice_positions_.add(notice.end);
  if (note_wide_change(notice.writes, position, ledger_, keeper_)) cache::raise_to(urgent_at_, notice.end);
  for (const auto& table : notice.writes.tables)
    ledger_.touch_definition(cache::definition_tag(table), position);
}

cache::Position Progress::boundary_at(cache::Position stamp) {
  const std::lock_guard lock(mutex_);
  NoticePositions positions;
  cache::Position end = 0;
  for (const Notice& notice : notices_) {
    if (notice.log_id != log_id_) continue;
    end = std::max(end, notice.end);
    if (positions.add(notice.end) == stamp) return end;
  }
  return stamp;
}

void Progress::start(const LogState& log, sql::ServerVersion server, cache::Position from,
                     FirstCatalog first) {
  const std::lock_guard lock(mutex_);
  note_new_life(ledger_, log.server, FlushCause::log_gap);
  ++starts_;
  server_ = server;
  log_id_ = log.log_id;
  server_id_ = log.server;
  first_ = std::move(first);
  samples_.clear();
  visibility_ = Visibility(from);
  urgent_at_ = 0;
  begin_life(interpreter_.emplace(server, from, static_cast<Effects&>(*this), subscribers_));
}

void Progress::begin_life(Interpreter& interpreter) {
  life_ = XXH64(log_id_.data(), log_id_.size(), seed_) | 1;
  if (!first_.catalog || first_.seed != seed_) keeper_.retire();
  cache::raise_to(urgent_at_, std::max(interpreter.position(), first_.catalog ? first_.loaded_by : 0));
  ledger_.history().begin_life({life_, interpreter.position()});
  ledger_.begin_life(life_, interpreter.position(), server_id_);
  notice_positions_ = {};
  for (const Notice& notice : notices_) apply(notice);
  subscribers_.start({life_, interpreter.boundary()}, interpreter.boundary() != interpreter.position());
  {
    const std::lock_guard lock(read_point_mutex_);
    read_point_ = {log_id_, {life_, interpreter.boundary()}};
  }
  publish_visible();
  ask_();
}

cache::Position Progress::resume() {
  const std::lock_guard lock(mutex_);
  const auto from = read_so_far().position;
  subscribers_.abandon();
  // The transaction that was cut short will begin again, and must not count twice.
  ++starts_;
  visibility_ = Visibility(from);
  interpreter_.emplace(server_, from, static_cast<Effects&>(*this), subscribers_);
  return from;
}

bool Progress::read(std::string_view event) {
  const std::lock_guard lock(mutex_);
  if (!interpreter_) return false;
  const auto before = interpreter_->boundary();
  if (!interpreter_->read(event)) return false;
  if (interpreter_->boundary() != before) publish_read_point(interpreter_->boundary());
  pass_samples(interpreter_->position());
  return true;
}

void Progress::publish_read_point(cache::Position boundary) {
  visibility_.on_boundary(boundary);
  ledger_.history().set_complete(boundary);
  {
    const std::lock_guard lock(read_point_mutex_);
    read_point_.stamp.position = boundary;
  }
  if (!stamp_lags_.exchange(true) || stamp_urgent()) ask_();
}

bool Progress::add_sample(const std::string& log_id, const Sample& sample) {
  const std::lock_guard lock(mutex_);
  if (!interpreter_ || log_id != log_id_) return false;
  // A later sample passes for the earlier ones too.
  if (!samples_.empty() && (samples_.back().end >= sample.end || samples_.size() == max_samples))
    samples_.pop_back();
  samples_.push_back(sample);
  pass_samples(interpreter_->position());
  return true;
}

void Progress::pass_samples(cache::Position read) {
  std::optional<Sample> last;
  for (; !samples_.empty() && samples_.front().end <= read; samples_.pop_front()) last = samples_.front();
  constexpr cache::Position much = 256 << 10;
  has_much_to_read_.store(!samples_.empty() && samples_.back().end - read > much, std::memory_order_relaxed);
  if (!last) return;
  // A commit is logged before it is visible, so a sample covers those whose OK has not gone too.
  ledger_.set_synced(last->asked);
  ledger_.confirm(last->asked);
  polls_.pass(last->poll);
}

std::optional<Progress::Question> Progress::ask_visibility(const std::string& log_id) {
  const std::lock_guard lock(mutex_);
  if (!interpreter_ || log_id != log_id_) return std::nullopt;
  return Question{visibility_.ask(interpreter_->boundary()), starts_};
}

void Progress::answer_visibility(const Question& question, const std::function<void(Visibility&)>& answer) {
  const std::lock_guard lock(mutex_);
  if (question.start != starts_) return;
  answer(visibility_);
  publish_visible();
}

void Progress::publish_visible() {
  const auto visible = visibility_.visible();
  ledger_.set_visible(notice_positions_.stamp(visible));
  stamp_lags_ = visible < read_so_far().position;
  if (stamp_urgent() && visible >= urgent_at_) {
    urgent_at_ = 0;
    keeper_.reload();
  }
}

sql::CatalogPtr Progress::catalog() {
  if (first_.catalog) {
    // Giving it up for none would have the next row touch everything that was read back.
    if (stamp_urgent() || !keeper_.current().catalog) return first_.catalog;
    first_.catalog = nullptr;
  }
  if (snapshot_.version != keeper_.version() || !snapshot_.catalog) snapshot_ = keeper_.current();
  return snapshot_.catalog;
}

void Progress::on_wide_change(const sql::Writes& writes, cache::Position position) {
  sql::Writes change = writes;
  // The catalog that the log is read back with is from after the change, and so lacks what was dropped by it.
  if (first_.catalog && change.defines()) {
    change.everything = change.definitions = true;
    if (position > first_.loaded_at) first_.catalog = nullptr;
  }
  if (note_wide_change(change, notice_positions_.past_stamps(position), ledger_, keeper_))
    cache::raise_to(urgent_at_, position);
}

void Progress::subscribe(RowSubscriber& subscriber, std::optional<std::vector<sql::TableName>> tables) {
  const std::lock_guard lock(mutex_);
  const auto from = read_so_far();
  if (tables)
    subscribers_.add(subscriber, std::move(*tables));
  else
    subscribers_.add_for_all(subscriber);
  subscriber.on_start(from);
}

void Progress::unsubscribe(const RowSubscriber& subscriber) {
  const std::lock_guard lock(mutex_);
  subscribers_.remove(subscriber);
}

}  // namespace rowstash::changes
