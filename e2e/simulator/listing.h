// How init arrives at its list of cards.
#pragma once

#include <filesystem>

#include "e2e/simulator/session.h"

namespace npud::sim {

// Fills the session's known chips, the first time. Fails unless one is up to tell the board by.
int FindChips(Call& call);

// Fills the session's cards and listed chips.
void ListCards(Call& call, const std::filesystem::path& root);

}  // namespace npud::sim
