// Chooses the general kernel and the tile for one launch, by a rough model of its time.
//
// The unit of time is a block moving one float32. The constants are reasoned from the hardware's sizes.
#pragma once

#include <optional>

#include "geometry.h"
#include "sweeps.h"

namespace fastresample {

// For a block to find its tile and pass its barriers.
constexpr double BLOCK_TIME = 8 * THREADS;

// One plane of a tile in shared memory.
struct Plane {
    int64_t line, rows;

    // Threads work on four neighbours or four lines at once, so both are padded.
    double samples(int planes) const { return double(round_up(line, 4)) * round_up(rows * planes, 4); }
};

struct Tiling {
    Kernel kernel;
    TileSize tile;
    double time;
    // The rest is for the tiled kernel. `work` is the time, had the GPU no width to fill.
    double work = 0;
    Plane source = {}, middle = {};
    // Samples in each buffer. Passes go from one to the other.
    int buffers[2] = {};
};

// Up to two sweeps that share a launch. A joint sum takes a tap of both at once.
class Tiler {
public:
    Tiler(const Plan& plan, std::vector<Sweep> sweeps, View source, View target, const Hardware& hardware);

    Role role_of(const Sweep& sweep) const { return extents[COLUMNS].axis == sweep.axis ? COLUMNS : ROWS; }
    Spans spans(Role role, int size) const;

    std::vector<Sweep> sweeps;
    View source, target;
    Extents extents;
    Tiling best;

private:
    Tiling direct() const;
    std::optional<Tiling> grown();
    std::optional<Tiling> tiled(const TileSize& tile);
    int longest_span(Role role, int size);

    Hardware hardware_;
    int sample_bytes_;
    bool is_joint_;
    double taps_ = 1;
    // By role.
    std::vector<Rows> reach_[TILE_RANK];
    std::vector<std::pair<int, int>> longest_spans_[TILE_RANK];
};

// A staged sample carries its opacity or validity with it.
inline bool is_staged(const Plan& plan) { return plan.has_alpha || plan.has_light || plan.has_nodata; }
inline int sample_bytes(const Plan& plan) { return working_bytes(plan) * (is_staged(plan) ? 2 : 1); }

}  // namespace fastresample
