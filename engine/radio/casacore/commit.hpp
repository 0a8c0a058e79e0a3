// The files of drafts, and putting them in place so that a kill at any moment leaves a whole set.
//
// A table's draft lies in its hidden folder .rille-draft. The draft's new storage files have
// numbers that the table has not used, so moving them in changes nothing for a reader. The one step
// that does is the renaming of table.dat. What is left over, old or new, can then be swept away.
#ifndef RILLE_RADIO_CASACORE_COMMIT_HPP
#define RILLE_RADIO_CASACORE_COMMIT_HPP

#include "lock.hpp"

// Makes a table that is equal to `part` and shares its storage files. Gives its folder.
Folder start_draft(const Folder &part);
// Notes the draft's table.dat while it still describes the old columns.
void keep_old_layout(const Folder &part);

// Both need the set's lock for writing, and its tables and drafts closed.
void commit_drafts(const LockedSet &set);
void sweep_drafts(const LockedSet &set);

#endif
