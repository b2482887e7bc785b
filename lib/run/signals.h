/* signals.h: how a process that supervises takes signals. */
#ifndef TBUILD_RUN_SIGNALS_H
#define TBUILD_RUN_SIGNALS_H

void set_up_signals(void);

#endif
