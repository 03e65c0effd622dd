// One bound on all the large replies that are held for fills or are on their way to slow clients.
#pragma once

#include <mutex>
#include <unordered_map>

namespace rowstash::engine {

/// Thread-safe.
class ReplyBudget {
 public:
  /// Each connection may hold this much without asking.
  static constexpr std::size_t free_size = 32 << 10;

  explicit ReplyBudget(std::size_t bytes) : left_(bytes) {}

  /// One reply's part of the budget, which returns when this ends. Claims on one `subject`, such as an entry
  /// that many clients are reading, count once.
  class Claim {
   public:
    explicit Claim(ReplyBudget& budget, const void* subject = nullptr)
        : budget_(budget), subject_(subject != nullptr ? subject : this) {}
    Claim(const Claim&) = delete;
    ~Claim();

    /// Gives whether it now covers so many bytes.
    bool cover(std::size_t bytes);

   private:
    ReplyBudget& budget_;
    const void* subject_;
    bool listed_ = false;
  };

 private:
  struct Share {
    std::size_t bytes = 0, claims = 0;
  };

  std::mutex mutex_;
  std::size_t left_;
  std::unordered_map<const void*, Share> shares_;  ///< At most one for each connection.
};

}  // namespace rowstash::engine
