// One read's use of held rows: whether it is computed, whether that may be served, and what its miss earns.
#pragma once

#include "engine/examiner.hpp"

namespace rowstash::rows {
struct Computed;
}

namespace rowstash::engine {

class Computing {
 public:
  /// No more is done on an event loop, as that takes about a millisecond.
  static constexpr std::size_t most_steps_on_loop = 20'000;

  enum class Step : std::uint8_t {
    declined,
    needs_log,     ///< Sync the log. Then call start() again.
    needs_thread,  ///< Run work() on another thread. Then call on_worked().
    needs_stamp,   ///< Have the stamp move on, and pause. Then call on_paused().
    done,          ///< entry() is for the judge.
  };

  /// Null if the read is of no kind that is computed. All three outlive it.
  static std::unique_ptr<Computing> open(const session::Session& session, ThreadState& thread,
                                         Examiner& examiner, cache::Time now);
  /// Why the read would not be computed now, for people; or else that it would. It changes nothing.
  static std::string explain(const session::Session& session, ThreadState& thread, Examiner& examiner,
                             cache::Time now);

  struct Parts;
  explicit Computing(std::unique_ptr<Parts> parts);
  ~Computing();

  Step start(cache::Time now);
  /// It owns all that it needs.
  std::function<void()> work();
  Step on_worked(bool has_run, cache::Time now);
  Step on_paused(cache::Time now);

  const std::shared_ptr<cache::Entry>& entry() const { return entry_; }
  /// What the server usually takes over such a read.
  std::chrono::microseconds cost() const;
  void on_served();

  /// Whether the server's result is needed, to describe the columns or to be compared.
  bool wants_answer() const;
  /// A long computation that could only be compared waits until the server has answered, with the rows as
  /// they were when the read was sent. On a busy table the two would otherwise never agree. Run work() and
  /// call on_worked() before on_answer().
  bool is_put_off() const { return is_put_off_; }
  void before_send(cache::Time now);
  /// The server has taken this long. `answer` is null if it gave no result, or that was not held. Gives the
  /// memory for rows with which the read would have been computed, if there is too little; otherwise zero.
  std::size_t on_answer(const cache::Entry* answer, cache::Clock::duration cost, cache::Time now);
  /// What was computed and is to be compared with the server's answer, if anything.
  const cache::Entry* expected() const { return expected_.get(); }
  /// For the server's answer. If it differs, sync the log and ask is_explained().
  bool matches(const cache::Entry& answer);
  /// Whether a write may have come between the rows that were used and those that the server read.
  bool is_explained() const;
  /// The server has contradicted a result of this form.
  void distrust(cache::Time now);

 private:
  void take_rows(cache::Time now);
  Step conclude(rows::Computed computed, cache::Time now);
  bool is_vouched_for() const;

  const std::unique_ptr<Parts> parts_;
  std::shared_ptr<cache::Entry> entry_, expected_;
  bool is_put_off_ = false;
};

}  // namespace rowstash::engine
