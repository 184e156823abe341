//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests try the same inputs on every run, unless `PROPTEST_RNG_SEED` says otherwise.
pub(crate) fn seeded(cases: u32) -> Config {
    let defaults = Config::default();
    let rng_seed = if defaults.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { defaults.rng_seed };
    Config { cases, rng_seed, failure_persistence: None, ..defaults }
}
