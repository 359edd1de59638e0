// A lock that a forked child never inherits in the locked state.
#pragma once

#include <mutex>

namespace tokenloom {

// There is one for the process, so hold it only briefly. `fork` waits for it.
std::mutex& fork_safe_mutex();

}  // namespace tokenloom
