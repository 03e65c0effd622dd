#include "cache/table_change.hpp"

#include "wire/bytes.hpp"

namespace rowstash::cache {

// A row is the number of its tags, whether it is a cascade, and its two images. An image is the number of its
// cells, and each one's state and bytes.
void TableChange::add(const sql::CatalogPtr& catalog, const sql::Table& table, const RowChange& row,
                      std::size_t longest) {
  if (table_ == nullptr) catalog_ = catalog;
  table_ = &table;
  tags_.insert(tags_.end(), row.tags.begin(), row.tags.end());
  wire::put_lenenc(cells_, row.tags.size());
  cells_ += static_cast<char>(row.is_cascade);
  for (const auto image : {row.before, row.after}) {
    wire::put_lenenc(cells_, image.size());
    for (std::size_t i = 0; i < image.size(); ++i) {
      ImageCell cell = image[i];
      // The cells of a long value must differ if the values do, and one byte is enough for that.
      if (cell.bytes.size() > longest)
        cell = {ImageCell::State::too_long, row.before.empty() || cell == row.before[i] ? "" : "!"};
      cells_ += static_cast<char>(cell.state);
      wire::put_lenenc_string(cells_, cell.bytes);
    }
  }
}

void TableChange::for_each_row(const std::function<void(const RowChange&)>& visit) const {
  std::vector<ImageCell> before, after;
  std::span<const Tag> tags = tags_;
  for (wire::Reader in(cells_); !in.empty();) {
    const std::size_t count = in.lenenc();
    const bool is_cascade = in.u8() != 0;
    for (auto* const image : {&before, &after}) {
      image->resize(in.lenenc());
      for (ImageCell& cell : *image) cell = {static_cast<ImageCell::State>(in.u8()), in.lenenc_string()};
    }
    visit({before, after, tags.first(count), is_cascade});
    tags = tags.subspan(count);
  }
}

void TableChange::hide() {
  catalog_ = nullptr;
  table_ = nullptr;
  std::string().swap(cells_);
  std::vector<Tag>().swap(tags_);
}

}  // namespace rowstash::cache
