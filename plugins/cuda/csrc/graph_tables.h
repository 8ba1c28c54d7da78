// Tables that a CUDA graph's launches read. They last as long as the graph and whatever is made from it.
#pragma once

#include <atomic>
#include <memory>

#include "device.h"

namespace fastresample {

class GraphTables {
public:
    static void give(cudaGraph_t graph, int ordinal, char* tables) {
        cudaUserObject_t owner;
        check(
            cudaUserObjectCreate(&owner, new GraphTables(ordinal, tables), disown, 1, cudaUserObjectNoDestructorSync));
        check(cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove));
    }

    static void free_unowned() {
        for (GraphTables* next = unowned_.exchange(nullptr); next;) {
            const std::unique_ptr<GraphTables> one(std::exchange(next, next->next_));
            const DeviceScope scope(one->ordinal_);
            check(cudaFreeAsync(one->tables_, Device::of(one->ordinal_).frees));
        }
    }

private:
    GraphTables(int ordinal, char* tables) : ordinal_(ordinal), tables_(tables) {}

    // CUDA calls this from a thread of its own, where no call to CUDA is allowed.
    static void disown(void* given) {
        auto* one = static_cast<GraphTables*>(given);
        while (!unowned_.compare_exchange_weak(one->next_, one)) continue;
    }

    static inline std::atomic<GraphTables*> unowned_ = nullptr;
    const int ordinal_;
    char* const tables_;
    GraphTables* next_ = nullptr;
};

}  // namespace fastresample
