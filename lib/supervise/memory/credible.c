#include "credible.h"

enum { SHARED_PAGES_KIB = 64 << 10 }; /* of a compiler's code, which each job counts and the kernel does not */

/* What a build under another cgroup's limit gives back is no use under ours. */
static bool competes(const struct tb_peer_state *peer, const struct tb_memory *memory)
{
    return memory->limit_kib == 0 || memory->available_kib <= memory->limit_free_kib ||
           peer->limit_id == memory->limit_id;
}

static bool is_possible(const struct tb_peer_state *peer, const struct tb_memory *memory, uint64_t now_ms)
{
    uint64_t held_kib = 0, used_kib = tb_less(memory->total_kib, memory->available_kib);

    for (const struct tb_listed_job *job = peer->jobs; job < peer->jobs + peer->job_count; job++) {
        if (job->state > TB_JOB_LEAVING || job->since_ms > now_ms || job->rss_kib > memory->total_kib)
            return false;
        held_kib += tb_less(job->rss_kib, SHARED_PAGES_KIB);
    }
    return peer->written_ms <= now_ms && held_kib <= used_kib + memory->total_kib / 16;
}

enum tb_peer_standing tb_peer_standing(const struct tb_peer_state *peer, const struct tb_memory *memory,
                                       uint64_t now_ms)
{
    if (!competes(peer, memory) || !is_possible(peer, memory, now_ms))
        return TB_PEER_IGNORED;
    return now_ms - peer->written_ms > TB_PEER_SILENCE_MS ? TB_PEER_SILENT : TB_PEER_BELIEVED;
}
