// A second version of one plain table, with some columns replaced.
//
// A table's file table.dat lists its storage managers, each of which keeps some columns in files of
// its own, table.f<number>*. A draft starts as hard links to those files, and never changes one. A
// column is replaced by dropping its whole manager, and making new managers for it and for the
// columns that shared it. Some, such as Dysco, cannot drop one column and still read the others.
#ifndef RILLE_RADIO_CASACORE_DRAFT_HPP
#define RILLE_RADIO_CASACORE_DRAFT_HPP

#include "link.hpp"
#include "lock.hpp"

class Draft {
  public:
    explicit Draft(const Folder &part);

    casacore::rownr_t rows() const { return original.nrow(); }
    void replace(const Request &request);
    template <typename T>
    void put(const casacore::String &name, casacore::rownr_t row, const casacore::Array<T> &cell);
    // Fills the cells that were not put, and closes the draft.
    void finish();

    const Folder folder; // the table's own

  private:
    // A column whose cells must still be written.
    struct Pending {
        casacore::TableColumn from;   // gives the cells, or only their shapes
        bool is_zeros;                // only their shapes
        std::vector<bool> is_written; // by row
    };

    void drop_manager(const casacore::String &name);
    void add_alone(const casacore::ColumnDesc &description, const casacore::TableColumn &like);
    void expect(const casacore::String &name, const casacore::TableColumn &from, bool is_zeros);
    void fill(const casacore::String &name, const Pending &column);

    casacore::Table original, table;
    std::map<casacore::String, Pending> pending;
};

template <typename T>
void Draft::put(const casacore::String &name, casacore::rownr_t row,
                const casacore::Array<T> &cell) {
    if (table.tableDesc().columnDesc(name).isScalar())
        casacore::ScalarColumn<T>(table, name).put(row, *cell.data());
    else
        casacore::ArrayColumn<T>(table, name).put(row, cell);
    pending.at(name).is_written[row] = true;
}

#endif
