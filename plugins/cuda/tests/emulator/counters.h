// Counts what a launch would ask of a GPU: memory sectors, passes through shared memory's banks, and loops' trips.
#pragma once

#include <cstddef>

// Tests set this through ctypes, to run and count about so many blocks of each launch. At 0, all run uncounted.
extern "C" int emulated_sampled_blocks;

bool count_trip(const char* file, int line, bool goes_on);
void count_access(const void* address, size_t bytes, bool is_store);

#define STEADY(condition) (emulated_sampled_blocks ? count_trip(__FILE__, __LINE__, condition) : (condition))
#define OBSERVE(address, bytes, is_store) \
    if (emulated_sampled_blocks) count_access(address, bytes, is_store)

// One launch's. They are reported when this ends.
class Counters {
public:
    Counters(void* symbol, unsigned blocks, unsigned threads, const char* shared, size_t shared_bytes);
    ~Counters();

    // Whether the block is to be run.
    bool starts_block(unsigned block);

private:
    void* const symbol_;
    const unsigned blocks_, threads_;
    unsigned sampled_ = 0;
};
