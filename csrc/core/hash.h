// Hashing for open-addressed tables.
#pragma once

#include <cstdint>
#include <random>

namespace bitfold {

// SplitMix64's finaliser.
inline std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// Different in each process, so that no fixed input can make all its keys collide.
inline const std::uint64_t hash_seed = mix(std::random_device{}());

// A power of two that `n_keys` fill to at most two thirds.
inline std::size_t slots_for(std::size_t n_keys) {
  std::size_t n_slots = 16;
  while (2 * n_slots < 3 * n_keys) n_slots *= 2;
  return n_slots;
}

}  // namespace bitfold
