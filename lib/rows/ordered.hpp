// A sorted sequence whose copies share their parts until one of them is changed.
#pragma once

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "rows/counted.hpp"

namespace rowstash::rows {

/// Items are sorted by a key, and then by `T::id()`. One thread at a time changes one copy, while others read
/// other copies.
template <typename T>
class Ordered {
 public:
  struct Item {
    double key = 0;
    Ref<const T> held;
  };

  /// Gives what it has replaced, if anything.
  Ref<const T> put(double key, Ref<const T> held) {
    if (leaves_.empty()) leaves_.emplace_back(new Leaf);
    Place place = size_ == 0 ? Place{} : first_not_before(key, held->id());
    if (is_at(place, key, held->id())) return std::exchange(own(place.leaf)[place.at].held, std::move(held));
    if (place.leaf == leaves_.size()) place = {place.leaf - 1, leaves_.back()->items.size()};
    if (leaves_[place.leaf]->items.size() == leaf_size) place = split(place);
    Items& items = own(place.leaf);
    items.insert(items.begin() + static_cast<std::ptrdiff_t>(place.at), Item{key, std::move(held)});
    ++size_;
    return nullptr;
  }

  void erase(double key, std::string_view id) {
    const Place place = first_not_before(key, id);
    if (!is_at(place, key, id)) return;
    Items& items = own(place.leaf);
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(place.at));
    if (items.empty()) leaves_.erase(leaves_.begin() + static_cast<std::ptrdiff_t>(place.leaf));
    --size_;
  }

  const T* find(double key, std::string_view id) const {
    const Place place = first_not_before(key, id);
    return is_at(place, key, id) ? leaves_[place.leaf]->items[place.at].held.get() : nullptr;
  }

  /// Visits the items with keys from `least` to `most` for as long as `visit` gives true, and gives the same.
  template <typename Visit>
  bool for_each(double least, double most, const Visit& visit) const {
    for (Place place = first_from(least); place.leaf < leaves_.size(); place = {place.leaf + 1, 0}) {
      for (const Items& items = leaves_[place.leaf]->items; place.at < items.size(); ++place.at) {
        if (items[place.at].key > most) return true;
        if (!visit(items[place.at])) return false;
      }
    }
    return true;
  }

  /// The same from `most` down to `least`.
  template <typename Visit>
  bool for_each_backwards(double least, double most, const Visit& visit) const {
    for (Place place = first_past(most); place.leaf != 0 || place.at != 0;) {
      if (place.at == 0) place = {place.leaf - 1, leaves_[place.leaf - 1]->items.size()};
      const Item& item = leaves_[place.leaf]->items[--place.at];
      if (item.key < least) return true;
      if (!visit(item)) return false;
    }
    return true;
  }

  /// About how many items have keys from `least` to `most`. It is zero only if none has.
  std::size_t count(double least, double most) const {
    if (most < least) return 0;
    const Place first = first_from(least), end = first_past(most);
    if (first.leaf == end.leaf) return end.at - first.at;
    return leaves_[first.leaf]->items.size() - first.at + end.at +
           (end.leaf - first.leaf - 1) * size_ / leaves_.size();
  }

  std::size_t size() const { return size_; }
  /// Less what the items refer to.
  std::size_t bytes() const { return leaves_.size() * (sizeof(Leaf) + 32); }

 private:
  static constexpr std::size_t leaf_size = 128;
  using Items = boost::container::static_vector<Item, leaf_size>;

  /// It is never empty, except inside put().
  struct Leaf : Counted<Leaf> {
    Leaf() = default;
    Items items;
  };
  /// The end has a `leaf` past the last.
  struct Place {
    std::size_t leaf = 0, at = 0;
  };

  template <typename Before>
  Place first_not(const Before& is_before) const {
    const auto leaf = std::partition_point(
        leaves_.begin(), leaves_.end(), [&](const Ref<Leaf>& each) { return is_before(each->items.back()); });
    if (leaf == leaves_.end()) return {leaves_.size(), 0};
    const Items& items = (*leaf)->items;
    return {static_cast<std::size_t>(leaf - leaves_.begin()),
            static_cast<std::size_t>(std::partition_point(items.begin(), items.end(), is_before) -
                                     items.begin())};
  }
  Place first_from(double key) const {
    return first_not([key](const Item& item) { return item.key < key; });
  }
  Place first_past(double key) const {
    return first_not([key](const Item& item) { return item.key <= key; });
  }
  Place first_not_before(double key, std::string_view id) const {
    return first_not(
        [&](const Item& item) { return item.key < key || (item.key == key && item.held->id() < id); });
  }
  bool is_at(Place place, double key, std::string_view id) const {
    if (place.leaf == leaves_.size() || size_ == 0) return false;
    const Item& item = leaves_[place.leaf]->items[place.at];
    return item.key == key && item.held->id() == id;
  }

  Items& own(std::size_t leaf) {
    if (leaves_[leaf]->is_shared()) leaves_[leaf] = new Leaf(*leaves_[leaf]);
    return leaves_[leaf]->items;
  }

  /// Makes room at the place, and gives where that now is. Items that come in order leave their leaves full.
  Place split(Place place) {
    const std::size_t kept = place.at == leaf_size ? leaf_size : leaf_size / 2;
    Ref<Leaf> later(new Leaf);
    Items& items = own(place.leaf);
    later->items.assign(std::make_move_iterator(items.begin() + static_cast<std::ptrdiff_t>(kept)),
                        std::make_move_iterator(items.end()));
    items.resize(kept);
    leaves_.insert(leaves_.begin() + static_cast<std::ptrdiff_t>(place.leaf) + 1, std::move(later));
    return place.at < kept ? place : Place{place.leaf + 1, place.at - kept};
  }

  std::vector<Ref<Leaf>> leaves_;
  std::size_t size_ = 0;
};

}  // namespace rowstash::rows
