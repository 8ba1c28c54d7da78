#include "tiling.h"

#include <algorithm>

namespace fastresample {
namespace {

// For a tap that is read from shared memory by a thread that makes four outputs.
constexpr double SHARED_TAP_TIME = 0.25;
// Converting a sample costs about as much as moving this many more bytes.
constexpr double HANDLING_BYTES = 2;
constexpr double LEAST_WORK = 4 * THREADS;
constexpr int FIRST_CHANNELS = 8, MOST_TAPS_FOR_FOUR_PLANES = 256;

}  // namespace

Tiler::Tiler(const Plan& plan, std::vector<Sweep> given, View from, View to, const Hardware& hardware)
    : sweeps(std::move(given)),
      source(std::move(from)),
      target(std::move(to)),
      extents(by_role(merge(source, target, axes_of(sweeps), plan.channel_axis))),
      hardware_(hardware),
      sample_bytes_(sample_bytes(plan)),
      is_joint_(plan.summation >= JOINT) {
    for (const Sweep& sweep : sweeps) {
        taps_ *= sweep.width;
        reach_[role_of(sweep)] = reach_of(sweep, int(extents[role_of(sweep)].source_length));
    }
    best = direct();
    if (sweeps.empty()) return;
    if (const auto tiling = grown(); tiling && tiling->time <= best.time) best = *tiling;
}

Spans Tiler::spans(Role role, int size) const {
    return {reach_[role], int(extents[role].source_length), role == COLUMNS ? column_group(extents, 4) : 1, size};
}

// About a line of outputs for each thread, with as much of a row as will fit.
Tiling Tiler::direct() const {
    const int rows = size_of(target) >= int64_t(4) * hardware_.wave * THREADS ? 4 : 1;
    const int channels = even_part(extents[CHANNELS].length, THREADS, 4);
    const int columns = even_part(extents[COLUMNS].length, THREADS / channels, column_group(extents, 4));
    const int lines = std::max(THREADS * rows / (channels * columns), rows);
    const int height = even_part(extents[ROWS].length, lines, rows);
    const TileSize tile = {channels, columns, height, even_part(extents[PLANES].length, lines / height, 1)};
    const int outputs = std::max(channels * columns * height * tile[PLANES], THREADS);
    const double blocks = double(std::max<int64_t>(count_blocks(extents, tile), hardware_.wave));
    return {DIRECT, tile, blocks * (BLOCK_TIME + outputs * taps_ * hardware_.global_tap_time)};
}

// Doubles whichever side gains most, until none gains or fits.
std::optional<Tiling> Tiler::grown() {
    TileSize tile = {FIRST_CHANNELS, column_group(extents, 4), 1,
                     is_joint_ && taps_ <= MOST_TAPS_FOR_FOUR_PLANES ? 4 : 1};
    for (int role = 0; role < TILE_RANK; ++role) tile[role] = int(std::min<int64_t>(tile[role], extents[role].length));
    std::optional<Tiling> chosen = tiled(tile);
    // Planes come last: unlike rows and columns, they share no source samples.
    for (const auto& [first, last] : {std::pair(CHANNELS, ROWS), std::pair(PLANES, PLANES)}) {
        while (chosen) {
            tile = chosen->tile;
            for (int role = first; role <= last; ++role) {
                TileSize doubled = tile;
                doubled[role] = int(std::min<int64_t>(2 * tile[role], extents[role].length));
                const auto larger = doubled == tile ? std::nullopt : tiled(doubled);
                if (larger && std::pair(larger->time, larger->work) < std::pair(chosen->time, chosen->work))
                    chosen = larger;
            }
            if (chosen->tile == tile) break;
        }
    }
    return chosen;
}

std::optional<Tiling> Tiler::tiled(const TileSize& tile) {
    const auto [channels, columns, rows, planes] = tile;
    TileSize extent = tile;
    for (const Sweep& sweep : sweeps) extent[role_of(sweep)] = longest_span(role_of(sweep), tile[role_of(sweep)]);
    const Plane from = {int64_t(extent[COLUMNS]) * channels, extent[ROWS]}, to = {columns * channels, rows};
    const double read = from.samples(planes), written = to.samples(planes);
    Plane middle = to;
    double buffers[2] = {read, written}, taps = std::max(written, LEAST_WORK) * taps_;
    if (!is_joint_ && sweeps.size() == 2) {
        middle = role_of(sweeps[0]) == ROWS ? Plane{from.line, rows} : Plane{to.line, from.rows};
        buffers[0] = std::max(read, written), buffers[1] = middle.samples(planes);
        taps = std::max(buffers[1], LEAST_WORK) * sweeps[0].width + std::max(written, LEAST_WORK) * sweeps[1].width;
    }
    if ((buffers[0] + buffers[1]) * sample_bytes_ > hardware_.shared_bytes) return std::nullopt;

    const auto time_to_move = [&, channels = channels](double samples, const Plane& plane, const View& view) {
        const int64_t run = channels == extents[CHANNELS].length ? plane.line : channels;
        // A run of samples wastes about one sector.
        return samples * (HANDLING_BYTES + view.itemsize + double(SECTOR_BYTES) / run) / (HANDLING_BYTES + 4);
    };
    const double moved = time_to_move(read, from, source) + time_to_move(written, to, target);
    const double blocks = double(count_blocks(extents, tile)), others = BLOCK_TIME + taps * SHARED_TAP_TIME;
    const double time = std::max<double>(blocks, hardware_.wave) * (std::max(moved, LEAST_WORK) + others);
    return Tiling{TILED, tile, time, blocks * (moved + others), from, middle, {int(buffers[0]), int(buffers[1])}};
}

int Tiler::longest_span(Role role, int size) {
    for (const auto& [known, longest] : longest_spans_[role]) {
        if (known == size) return longest;
    }
    return longest_spans_[role].emplace_back(size, spans(role, size).longest()).second;
}

}  // namespace fastresample
