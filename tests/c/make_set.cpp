// make_set UVFITS SET [split]: a Measurement Set by casacore's own importer. With `split`, every
// second row belongs to a second field.
#include <casacore/msfits/MSFits/MSFitsInput.h>
#include <casacore/tables/Tables.h>

using namespace casacore;

int main(int count, char **words) {
    if (count < 3) return 2;
    MSFitsInput(words[2], words[1]).readFitsFile();
    if (count == 3) return 0;
    Table set(words[2], Table::Update), fields = set.rwKeywordSet().asTable("FIELD");
    fields.reopenRW();
    fields.addRow();
    TableRow row(fields);
    row.put(1, TableRecord(row.get(0)));
    ScalarColumn<String>(fields, "NAME").put(1, "other");
    ScalarColumn<Int> numbers(set, "FIELD_ID");
    for (rownr_t k = 1; k < set.nrow(); k += 2) numbers.put(k, 1);
}
