/* credible.h: how far another build's word is taken. Any user can write one. Pure. */
#ifndef TBUILD_SUPERVISE_CREDIBLE_H
#define TBUILD_SUPERVISE_CREDIBLE_H

#include "tbuild/record.h"

enum tb_peer_standing {
    TB_PEER_IGNORED, /* its memory counts as that of any other program */
    TB_PEER_SILENT,  /* likewise, but it is expected to give that back */
    TB_PEER_BELIEVED,
};

enum tb_peer_standing tb_peer_standing(const struct tb_peer_state *peer, const struct tb_memory *memory,
                                       uint64_t now_ms);

#endif
