#include "engine/replica_progress.hpp"

#include <algorithm>

#include "sql/text.hpp"

namespace rowstash::engine {
namespace {

/// Whether `ahead` has each of those in `behind`, or a later one of the same server and domain.
bool has_all(const std::vector<Gtid>& ahead, const std::vector<Gtid>& behind) {
  return std::ranges::all_of(behind, [&](const Gtid& wanted) {
    return std::ranges::any_of(ahead, [&](const Gtid& had) {
      return had.domain == wanted.domain && had.server == wanted.server && had.number >= wanted.number;
    });
  });
}

std::optional<std::uint64_t> take_number(std::string_view& text, char end) {
  const std::string_view digits = text.substr(0, text.find(end));
  text.remove_prefix(std::min(digits.size() + 1, text.size()));
  return sql::number_in<std::uint64_t>(digits);
}

}  // namespace

std::optional<std::vector<Gtid>> parse_gtids(std::string_view text) {
  std::vector<Gtid> gtids;
  while (!text.empty()) {
    const auto domain = take_number(text, '-');
    const auto server = take_number(text, '-');
    const auto number = take_number(text, ',');
    if (!domain || !server || !number) return std::nullopt;
    gtids.push_back({*domain, *server, *number});
  }
  return gtids;
}

void LogMarks::add(Mark mark, std::vector<Gtid> known) {
  if (!marks_.empty() && marks_.back().stamp.life != mark.stamp.life) marks_.clear();
  if (marks_.size() == most) {
    std::size_t index = 0;
    std::erase_if(marks_, [&index](const Mark& /*each*/) { return index++ < most / 2 && index % 2 == 0; });
  }
  marks_.push_back(std::move(mark));
  known_ = std::move(known);
}

bool LogMarks::renew(cache::Stamp stamp, cache::Time complete_at) {
  if (marks_.empty() || marks_.back().stamp != stamp) return false;
  marks_.back().complete_at = complete_at;
  return true;
}

bool LogMarks::includes(const LogPlace& place) const {
  return !marks_.empty() && place.position <= marks_.back().place.position && has_all(known_, place.gtids);
}

void ReplicaProgress::on_reading(const LogPlace& place, bool is_streaming, const LogMarks& marks,
                                 cache::Time now) {
  on_marks(marks);
  has_streamed_ = has_streamed_ || is_streaming;
  // The log may come to have a transaction with the same number as a foreign one.
  if (!has_streamed_ || place == refuted_) return;
  if (!pending_ || marks.includes(place)) pending_ = {place, now};
  on_marks(marks);
}

void ReplicaProgress::on_marks(const LogMarks& marks) {
  const std::deque<LogMarks::Mark>& all = marks.all();
  if (all.empty()) return;
  if (std::exchange(life_, all.back().stamp.life) != all.back().stamp.life) {
    has_streamed_ = false;
    confirmed_.reset();
    pending_.reset();
  }
  if (pending_ && marks.includes(pending_->place)) {
    confirmed_ = std::move(pending_->place);
    pending_.reset();
    refuted_.reset();
  } else if (pending_ && all.back().complete_at > pending_->answered) {
    refuted_ = std::move(pending_->place);
    pending_.reset();
    confirmed_.reset();
  }
  applied_ = {};
  behind_since_.reset();
  for (auto mark = all.rbegin(); confirmed_ && mark != all.rend(); ++mark) {
    if (confirmed_->position >= mark->place.position && has_all(confirmed_->gtids, mark->place.gtids)) {
      applied_ = {mark->stamp, mark->complete_at};
      return;
    }
    behind_since_ = mark->made;
  }
}

std::optional<cache::Clock::duration> ReplicaProgress::lag(cache::Time now) const {
  return confirmed_ ? std::optional(now - behind_since_.value_or(now)) : std::nullopt;
}

}  // namespace rowstash::engine
