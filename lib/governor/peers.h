/* peers.h: what other builds' jobs mean for this one's. */
#ifndef TBUILD_GOVERNOR_PEERS_H
#define TBUILD_GOVERNOR_PEERS_H

#include "tbuild/governor.h"

enum tb_activity_level { TB_NONE_HELD, TB_SOME_HELD, TB_ALL_HELD }; /* of this build's jobs */

struct tb_peers {
    const struct tb_peer_job *jobs;
    size_t count;
    /* Anyone can publish a claim. Of a job that is doubted, only the memory that it holds counts. */
    enum { TB_DOUBT_NONE, TB_DOUBT_ADMITTED, TB_DOUBT_ALL } doubt;
    int64_t oldest_ms;
    uint64_t others_kib, still_since_ms; /* what the rest of the machine has held since then */
    uint64_t idle_since_ms;
};

void tb_peers_set(struct tb_peers *peers, const struct tb_peer_job *jobs, size_t count);
/* `step_kib` is the least change of `others_kib` that counts. */
void tb_peers_observe(struct tb_peers *peers, enum tb_activity_level level, uint64_t others_kib, uint64_t step_kib,
                      uint64_t now_ms);
/* What their jobs hold, with or without those of suspended builds. */
uint64_t tb_peers_held_kib(const struct tb_peers *peers, bool with_suspended);
/* What those that come before this job claim. */
uint64_t tb_peers_ahead_kib(const struct tb_peers *peers, const struct tb_job *job, bool with_waiting);
bool tb_peers_wait_longer(const struct tb_peers *peers, const struct tb_job *job);
/* Whether one that came after this job could be evicted in its place. */
bool tb_peers_have_victim(const struct tb_peers *peers, const struct tb_job *job);

#endif
