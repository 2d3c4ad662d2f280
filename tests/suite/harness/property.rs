//! What the property tests share.

use proptest::test_runner::{Config, RngSeed};

pub fn block_on<T>(test: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test)
}

/// `PROPTEST_RNG_SEED` and `PROPTEST_CASES` choose other histories, and more of them.
pub fn seeded(cases: u32) -> Config {
    let (config, is_set) = (Config::default(), |name| std::env::var_os(name).is_some());
    Config {
        cases: if is_set("PROPTEST_CASES") { config.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { config.rng_seed } else { RngSeed::Fixed(1) },
        max_shrink_time: 60_000,
        failure_persistence: None,
        ..config
    }
}
