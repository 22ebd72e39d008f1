#include "transform/fusion.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

namespace orthonet {
namespace {

constexpr std::size_t kMaxSlots = std::size_t{1} << kernels::kMaxGroupBits;
using SlotOperations = std::array<std::uint32_t, kMaxSlots>;

// A cluster as it grows.
struct Draft {
  Shape shape;
  std::array<Slot, kMaxSlots> slots;
  SlotOperations waiting;  // What each slot would do after the moves so far.
  std::array<SlotOperations, kernels::kMaxGroupSteps> done;

  std::span<const Slot> members() const { return std::span(slots).first(shape.size()); }
  std::size_t index_of(Slot slot) const {
    return std::ranges::find(members(), slot) - members().begin();
  }
};

class Fuser {
 public:
  Fuser(const VectorGraph& graph, int max_bits)
      : graph_(graph),
        max_bits_(max_bits),
        waiting_(graph.first_operation),
        levels_(waiting_.size()) {}

  Fusion run() && {
    // Every operation before `seed` is in a cluster, so `seed` is ready if it is still waiting.
    for (std::uint32_t seed = 0; seed < graph_.operations.size(); ++seed) {
      const Slot slot = graph_.operations[seed].slots[0];
      if (waiting_[slot] != seed) continue;
      Draft draft;
      draft.slots[0] = slot;
      draft.waiting[0] = seed;
      while (draft.shape.num_moves < kernels::kMaxGroupSteps && (deepen(draft) || widen(draft))) {
      }
      commit(draft);
    }
    return std::move(result_);
  }

 private:
  // Whether the move is what slot j and its partner under it are both waiting to do.
  bool takes_part(const Draft& draft, std::size_t j, Move move) const {
    const std::uint32_t id = draft.waiting[j];
    const std::size_t partner = j ^ move.vector_xor;
    if (id == kNone || draft.waiting[partner] != id) return false;
    const VectorGraph::Operation& operation = graph_.operations[id];
    return operation.lane_xor == move.lane_xor &&
           operation.partner_of(draft.slots[j]) == draft.slots[partner];
  }

  // Makes move `index` with the slots from `first` on, and counts those that take part.
  std::size_t play(Draft& draft, std::size_t index, std::size_t first = 0) const {
    SlotOperations& done = draft.done[index];
    for (std::size_t j = first; j < draft.shape.size(); ++j) {
      done[j] = takes_part(draft, j, draft.shape.moves[index]) ? draft.waiting[j] : kNone;
    }
    std::size_t count = 0;
    for (std::size_t j = first; j < draft.shape.size(); ++j) {
      if (done[j] == kNone) continue;
      draft.waiting[j] = graph_.operations[done[j]].next_on(draft.slots[j]);
      ++count;
    }
    return count;
  }

  std::size_t add_move(Draft& draft, Move move) const {
    draft.shape.moves[draft.shape.num_moves] = move;
    return play(draft, draft.shape.num_moves++);
  }

  // The move within the cluster that slot j is waiting for, if there is one.
  std::optional<Move> wish_of(const Draft& draft, std::size_t j) const {
    if (draft.waiting[j] == kNone) return std::nullopt;
    const VectorGraph::Operation& operation = graph_.operations[draft.waiting[j]];
    const std::size_t partner = draft.index_of(operation.partner_of(draft.slots[j]));
    if (partner == draft.shape.size() || std::popcount(partner ^ j) > 1) return std::nullopt;
    const Move move{static_cast<std::uint8_t>(partner ^ j), operation.lane_xor};
    return takes_part(draft, j, move) ? std::optional(move) : std::nullopt;
  }

  // Adds the move that most slots wish for. Idle slots still cost an FMA each, so a move for half
  // of them or fewer is better left to a cluster of its own.
  bool deepen(Draft& draft) const {
    std::array<std::optional<Move>, kMaxSlots> storage;
    const std::span wishes = std::span(storage).first(draft.shape.size());
    for (std::size_t j = 0; j < wishes.size(); ++j) wishes[j] = wish_of(draft, j);
    Move best;
    std::size_t most = 0;
    for (const std::optional<Move>& wish : wishes) {
      if (!wish || *wish == best) continue;
      const auto count = static_cast<std::size_t>(std::ranges::count(wishes, wish));
      if (count <= most) continue;
      best = *wish;
      most = count;
    }
    return 2 * most > wishes.size() && add_move(draft, best) > 0;
  }

  // Doubles the cluster with the slots that its members meet next, if those can catch up by
  // making the same moves.
  bool widen(Draft& draft) const {
    if (draft.shape.bits == max_bits_) return false;
    const std::size_t half = draft.shape.size();
    std::array<Slot, kMaxSlots> partners;
    for (std::size_t j = 0; j < half; ++j) {
      if (draft.waiting[j] == kNone) return false;
      partners[j] = graph_.operations[draft.waiting[j]].partner_of(draft.slots[j]);
      if (draft.index_of(partners[j]) < half) return false;
    }
    Draft wider = draft;
    ++wider.shape.bits;
    for (std::size_t j = 0; j < half; ++j) {
      wider.slots[half + j] = partners[j];
      wider.waiting[half + j] = waiting_[partners[j]];
    }
    std::size_t busy = 0;
    for (std::size_t index = 0; index < wider.shape.num_moves; ++index) {
      busy += play(wider, index, half);
    }
    // Idling through one step is cheaper than another trip through memory.
    if (busy + half < wider.shape.num_moves * half) return false;
    for (std::size_t j = half; j < 2 * half; ++j) {
      if (wider.index_of(wider.slots[j]) != j) return false;
    }
    // The newcomers may have a step of their own to make first, such as an FFT's twiddles.
    const std::optional<Move> own = wish_of(wider, wider.shape.size() - 1);
    if (own && own->vector_xor < half && wider.shape.num_moves + 2U <= kernels::kMaxGroupSteps) {
      add_move(wider, *own);
    }
    const Move move{static_cast<std::uint8_t>(half), graph_.operations[draft.waiting[0]].lane_xor};
    if (add_move(wider, move) < 2 * half) return false;
    draft = wider;
    return true;
  }

  void commit(const Draft& draft) {
    const std::size_t size = draft.shape.size();
    std::uint32_t level = 0;
    for (const Slot slot : draft.members()) level = std::max(level, levels_[slot]);
    result_.clusters.push_back(
        {draft.shape, level, result_.slots.size(), result_.operations.size()});
    for (std::size_t j = 0; j < size; ++j) {
      result_.slots.push_back(draft.slots[j]);
      waiting_[draft.slots[j]] = draft.waiting[j];
      levels_[draft.slots[j]] = level + 1;
    }
    for (const SlotOperations& done : std::span(draft.done).first(draft.shape.num_moves)) {
      result_.operations.insert(result_.operations.end(), done.begin(), done.begin() + size);
    }
  }

  const VectorGraph& graph_;
  int max_bits_;
  std::vector<std::uint32_t> waiting_;  // For each slot, its first operation not in a cluster.
  std::vector<std::uint32_t> levels_;
  Fusion result_;
};

}  // namespace

Fusion fuse(const VectorGraph& graph, int max_bits) {
  return Fuser(graph, max_bits).run();
}

}  // namespace orthonet
