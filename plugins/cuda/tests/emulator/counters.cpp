// Threads run one after another here, so what a warp does at once is put together afterwards: its lanes meet where
// they are at the same place in the code, in the same trips of the loops around it.
//
// A block fetches a sector once, since its multiprocessor's cache serves the repeats. Stores go straight through that
// cache, so each of a warp's moves every sector that it touches.
#include <dlfcn.h>

#include <cstring>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cuda_runtime.h"

int emulated_sampled_blocks;

namespace {

constexpr unsigned LANES = 32, BANKS = 32, SECTOR_BYTES = 32, WORD_BYTES = 4;

uint64_t mix(uint64_t key, uint64_t more) {
    key = (key ^ more) * 0x9E3779B97F4A7C15;
    return key ^ key >> 29;
}

struct Loop {
    int line;
    uint64_t trip;  // Names this trip, the same in each lane.
    int loops_entered;
};

struct Lane {
    std::vector<Loop> loops;
    std::unordered_map<uint64_t, int> visits;
};

struct Block {
    std::unordered_map<unsigned, Lane> lanes;
    std::unordered_set<uint64_t> trips, read, written;
    std::unordered_map<uint64_t, std::set<uintptr_t>> shared_words;
} block;

const char *shared_start, *shared_end;
// By name, or for a loop by "file:line".
std::map<std::string, double> totals;
std::string report;

Lane& this_lane() {
    Lane& lane = block.lanes[threadIdx.x];
    if (lane.loops.empty()) lane.loops.push_back({0, mix(1, threadIdx.x / LANES), 0});
    return lane;
}

void end_block() {
    totals["sectors"] += block.read.size() + block.written.size();
    for (const auto& [request, words] : block.shared_words) {
        int in_bank[BANKS] = {}, passes = 0;
        for (const uintptr_t word : words) passes = std::max(passes, ++in_bank[word % BANKS]);
        totals["shared_passes"] += passes;
        totals["bank_conflicts"] += passes - (words.size() + BANKS - 1) / BANKS;
    }
    block = {};
}

}  // namespace

bool count_trip(const char* file, int line, bool goes_on) {
    std::vector<Loop>& loops = this_lane().loops;
    if (loops.back().line != line) loops.push_back({line, mix(loops.back().trip, ++loops.back().loops_entered), 0});
    if (!goes_on) return loops.pop_back(), false;
    loops.back() = {line, mix(loops.back().trip, 0), 0};
    if (block.trips.insert(loops.back().trip).second) ++totals[basename(file) + (":" + std::to_string(line))];
    return true;
}

void count_access(const void* address, size_t bytes, bool is_store) {
    Lane& lane = this_lane();
    const uint64_t place = mix(lane.loops.back().trip, reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
    const uint64_t request = mix(place, ++lane.visits[place]);
    const bool is_shared = address >= shared_start && address < shared_end;
    const uintptr_t start = reinterpret_cast<uintptr_t>(address), unit = is_shared ? WORD_BYTES : SECTOR_BYTES;
    for (uintptr_t k = start / unit; k * unit < start + bytes; ++k) {
        if (is_shared) block.shared_words[request].insert(k);
        else if (is_store) block.written.insert(mix(request, k));
        else block.read.insert(k);
    }
}

Counters::Counters(void* symbol, unsigned blocks, unsigned threads, const char* shared, size_t shared_bytes)
    : symbol_(symbol), blocks_(blocks), threads_(threads) {
    shared_start = shared, shared_end = shared + shared_bytes;
    totals = {{"sectors", 0}, {"shared_passes", 0}, {"bank_conflicts", 0}};
}

bool Counters::starts_block(unsigned index) {
    if (!emulated_sampled_blocks) return true;
    // Scattered, since a fixed step could keep meeting the tiles of one edge.
    if (index && mix(mix(2, index), 0) % blocks_ >= unsigned(emulated_sampled_blocks)) return false;
    end_block();
    totals["warps"] += threads_ / LANES;
    return ++sampled_;
}

Counters::~Counters() {
    if (!sampled_) return;
    end_block();
    Dl_info found;
    dladdr(symbol_, &found);
    report += found.dli_sname;
    for (const auto& [name, total] : totals) report += " " + name + "=" + std::to_string(total * blocks_ / sampled_);
    report += "\n";
}

// A line for each launch since the last time: its symbol, and its counts as if every block had run.
extern "C" const char* emulated_counts() {
    static std::string taken;
    taken = std::move(report);
    report.clear();
    return taken.c_str();
}
