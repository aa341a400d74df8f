/* What the protocol's target has in place of the recorder, the launcher, the hotkey and the port.
 * The real ones are not linked, so no input can start, watch or signal a process, look up a name or
 * open a port. Each stand-in aborts when it is reached with less than the grant that it needs.
 */
#pragma once

#include "common/link/wire.h"

/* That of the analyzer that is connected, which the trust store is made to confirm. */
extern Bt__Wire__Grant stand_in_grant;

/* Makes the callbacks that are due, which the real parts make from the loop. */
void stand_ins_call_back(void);
